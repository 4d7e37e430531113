// The commands that are one question and one request.
import { env, ProgressLocation, ThemeIcon, window } from 'vscode';
import { notify } from '../notify';
import type { Destination } from '../protocol';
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
  const automatic = { label: 'Choose automatically', description: 'in place of the ticks above', choice: undefined };
  const picked = await answered(
    window.showQuickPick([...sets.map((set) => ({ ...itemOf(set), picked: set.active })), automatic], {
      title: 'Choose Profiles',
      placeHolder: 'Tick the sets to show',
      canPickMany: true,
    }),
  );
  const ticked = picked.flatMap(({ choice }) => choice ?? []);
  const hidden = sets.filter(({ kind }) => !ticked.some((set) => set.kind === kind)).map(({ noneOfKind }) => noneOfKind);
  const ids = [...new Set([...ticked.map(({ id }) => id), ...hidden])];
  await server.execute('chooseSets', picked.includes(automatic) ? {} : { ids });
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

export async function exportProfile(server: Server): Promise<void> {
  const { exports } = await server.request('choices', {});
  if (exports.length === 0) {
    notify('info', NO_PROFILES, 'Copy Build Flags');
    return;
  }
  const { choice } = await answered(window.showQuickPick(exports.map(itemOf), { title: 'Export', placeHolder: 'What to write' }));
  const job = { format: choice.format, kind: choice.kind, output: await askOutput('Export', choice.output) };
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
