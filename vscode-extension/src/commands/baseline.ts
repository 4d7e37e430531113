// Before and after: saving the figures, and choosing what to compare them with.
import { commands, Uri, window, workspace } from 'vscode';
import { notify } from '../notify';
import type { Server } from '../server/server';
import { answered, askOutput, itemOf, withProgress } from './ask';

const BROWSE = { label: 'Browse…', description: 'a saved file or a profile', choice: undefined };

export async function saveBaseline(server: Server): Promise<void> {
  const output = await askOutput('Save Baseline', 'before.proflens');
  const { message } = await withProgress('Saving the baseline', (token) => server.execute('saveBaseline', { output }, token));
  notify('info', message);
}

/** `file` is the one that was clicked in the Explorer. */
export async function compareWithBaseline(server: Server, file?: Uri): Promise<void> {
  await server.execute('compare', { baseline: file?.fsPath ?? (await askBaseline(server)) });
  await commands.executeCommand('setContext', 'proflens.comparing', true); // Or there is no view to show yet.
  await commands.executeCommand('proflens.changes.focus', { preserveFocus: true });
}

async function askBaseline(server: Server): Promise<string> {
  const { baselines } = await server.request('choices', {});
  const title = 'Compare with Baseline';
  const { choice } = await answered(window.showQuickPick([...baselines.map(itemOf), BROWSE], { title, placeHolder: 'What to compare with' }));
  if (choice) {
    return choice.baseline;
  }
  const files = await window.showOpenDialog({ title, defaultUri: workspace.workspaceFolders?.[0]?.uri });
  return (await answered(Promise.resolve(files?.[0]))).fsPath;
}
