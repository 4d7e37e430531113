// The commands that are one question and one request.
import { env, ProgressLocation, ThemeIcon, window } from 'vscode';
import { notify } from '../notify';
import type { Destination, Row } from '../protocol';
import { inDocument, type Server } from '../server/server';
import { isSource, reveal } from '../sources';
import { answered, askOutput, itemOf, withProgress } from './ask';

const NO_PROFILES = 'No profiles have been found. Build with profiling, and run the program.';

export async function chooseProfiles(server: Server): Promise<void> {
  const { sets } = await server.request('choices', {});
  if (sets.length === 0) {
    notify('info', NO_PROFILES, 'Copy Build Flags');
    return;
  }
  const picked = await answered(
    window.showQuickPick(
      sets.map((set) => ({ ...itemOf(set), picked: set.active })),
      { title: 'Choose Profiles', placeHolder: 'Tick the sets to show, or none to choose automatically', canPickMany: true },
    ),
  );
  await server.execute('chooseSets', picked.length > 0 ? { ids: picked.map(({ choice }) => choice.id) } : {});
}

export async function chooseEvent(server: Server): Promise<void> {
  const { events } = await server.request('choices', {});
  if (events.length === 0) {
    notify('info', 'No perf recording has been found. Run perf record -g on your program.');
    return;
  }
  const items = events.map((event) => ({ ...itemOf(event), iconPath: new ThemeIcon(event.active ? 'check' : 'blank') }));
  const { choice } = await answered(window.showQuickPick(items, { title: 'Choose Event', placeHolder: 'What to show on lines' }));
  await server.execute('chooseEvent', { name: choice.name });
}

/** Show this set in place of the others of its kind. */
export async function useSet(server: Server, { setId }: Row): Promise<void> {
  const { sets } = await server.request('choices', {});
  const kind = sets.find(({ id }) => id === setId)?.kind;
  const ids = sets.filter((set) => set.id === setId || (set.active && set.kind !== kind)).map(({ id }) => id);
  await server.execute('chooseSets', { ids });
}

export async function exportProfile(server: Server): Promise<void> {
  const { exports } = await server.request('choices', {});
  if (exports.length === 0) {
    notify('info', NO_PROFILES, 'Copy Build Flags');
    return;
  }
  const { choice } = await answered(window.showQuickPick(exports.map(itemOf), { title: 'Export', placeHolder: 'What to write' }));
  const job = { format: choice.format, kind: choice.kind, output: await askOutput('Export', choice.fileName) };
  const { message } = await withProgress('Exporting', (token, onProgress) => server.execute('export', job, token, onProgress));
  notify('info', message);
}

export async function copyBuildFlags(server: Server): Promise<void> {
  const { buildFlags } = await server.request('choices', {});
  const items = buildFlags.map(({ label, flags }) => ({ label, detail: flags }));
  const { detail } = await answered(window.showQuickPick(items, { title: 'Copy Build Flags', placeHolder: 'What to measure' }));
  await env.clipboard.writeText(detail);
  notify('info', `Copied ${detail}`);
}

export async function rescan(server: Server): Promise<void> {
  await window.withProgress({ location: ProgressLocation.Window, title: 'Looking for profiles' }, () => server.execute('rescan', {}));
}

export async function goTo(server: Server, what: Destination): Promise<void> {
  const editor = window.activeTextEditor;
  const from = editor && isSource(editor.document) ? { ...inDocument(editor.document), line: editor.selection.active.line + 1 } : {};
  const found = await window.withProgress({ location: ProgressLocation.Window, title: 'Reading profiles' }, () =>
    server.request('locate', { what, ...from }),
  );
  if ('message' in found) {
    notify('info', found.message);
  } else {
    await reveal(found);
  }
}
