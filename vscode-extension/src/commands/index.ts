import { CancellationError, commands, Disposable, Uri } from 'vscode';
import type { CoverageView } from '../coverage';
import type { FlameView } from '../flame/view';
import { notify } from '../notify';
import type { Place, Row } from '../protocol';
import type { Server } from '../server/server';
import { toggleAnnotations } from '../settings';
import { reveal } from '../sources';
import { showSummary } from '../summary';
import { messageOf } from '../text';
import { compareWithBaseline, saveBaseline } from './baseline';
import { mergeAllRuns, mergeProfiles } from './merge';
import { chooseEvent, chooseProfiles, copyBuildFlags, exportProfile, goTo, rescan } from './profiles';

export function registerCommands(server: Server, flame: FlameView, coverage: CoverageView): Disposable {
  const handlers: Record<string, (...parameters: never[]) => unknown> = {
    // The Explorer passes the clicked file and the selection. A view's button passes its focused row.
    mergeProfiles: (clicked?: unknown, selected?: Uri[]) =>
      mergeProfiles(server, clicked instanceof Uri ? (selected?.length ? selected : [clicked]) : undefined),
    mergeAllRuns: () => mergeAllRuns(server),
    chooseProfiles: () => chooseProfiles(server),
    chooseEvent: () => chooseEvent(server),
    saveBaseline: () => saveBaseline(server),
    compareWithBaseline: (clicked?: unknown) => compareWithBaseline(server, clicked instanceof Uri ? clicked : undefined),
    stopComparing: () => server.execute('stopComparing', {}),
    showProfileSummary: () => showSummary(server),
    showFlameGraph: () => flame.show(),
    goToHottestLine: () => goTo(server, 'hottestLine'),
    nextHotLine: () => goTo(server, 'nextHotLine'),
    nextColdAllocation: () => goTo(server, 'nextColdAllocation'),
    nextUncoveredLine: () => goTo(server, 'nextUncoveredLine'),
    showTestCoverage: () => coverage.show(),
    toggleAnnotations,
    export: () => exportProfile(server),
    copyBuildFlags: () => copyBuildFlags(server),
    rescan: () => rescan(server),
    restartServer: () => server.restart(),
    showLog: () => server.log.show(),
    useSet: ({ setId }: Row) => setId && server.execute('showSet', { id: setId }),
    reveal: (place: Place) => reveal(place),
  };
  const registered = Object.entries(handlers).map(([name, handler]) =>
    commands.registerCommand(`proflens.${name}`, async (...parameters: never[]) => {
      try {
        await handler(...parameters);
      } catch (error) {
        if (!(error instanceof CancellationError)) {
          server.log.error(`${name}: ${messageOf(error)}`);
          notify('error', messageOf(error));
        }
      }
    }),
  );
  return Disposable.from(...registered);
}
