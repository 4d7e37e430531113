// Questions that several commands ask. Dismissing one cancels the command.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { CancellationError, ProgressLocation, window, workspace } from 'vscode';
import type { CancellationToken, QuickPickItem } from 'vscode';
import type { Choice } from '../protocol';
import type { Report } from '../server/server';
import { inert } from '../text';

export async function answered<T>(question: Thenable<T | undefined>): Promise<T> {
  const answer = await question;
  if (answer === undefined) {
    throw new CancellationError();
  }
  return answer;
}

export function itemOf<T extends Choice>(choice: T): QuickPickItem & { choice: T } {
  return { label: inert(choice.label), description: inert(choice.description ?? ''), choice };
}

const root = () => workspace.workspaceFolders?.[0]?.uri.fsPath ?? os.homedir();

/** Relative to the first workspace folder, if it is inside. */
export function shortPath(file: string): string {
  return file.startsWith(root() + path.sep) ? path.relative(root(), file) : file;
}

export async function askOutput(title: string, suggestion: string): Promise<string> {
  const resolve = (text: string) => path.resolve(root(), text.trim().replace(/^~(?=[\\/])/, () => os.homedir()));
  const value = shortPath(suggestion);
  const answer = await answered(
    window.showInputBox({
      title,
      value,
      valueSelection: [value.length - path.basename(value).length, value.length - path.extname(value).length],
      prompt: 'The file to write',
      ignoreFocusOut: true,
      validateInput: (text) => objectionTo(resolve(text)),
    }),
  );
  return confirmOutput(resolve(answer));
}

function objectionTo(output: string): string | undefined {
  if (!fs.existsSync(path.dirname(output))) {
    return 'There is no such folder.';
  }
  return fs.existsSync(output) && fs.statSync(output).isDirectory() ? 'Give the name of a file.' : undefined;
}

export async function confirmOutput(output: string): Promise<string> {
  if (fs.existsSync(output)) {
    const question = `${shortPath(output)} already exists. Replace it?`;
    await answered(window.showWarningMessage(inert(question), { modal: true }, 'Replace'));
  }
  return output;
}

/** Run `work` under a notification that shows its progress and can cancel it. */
export function withProgress<T>(
  title: string,
  work: (token: CancellationToken, onProgress: (report: Report) => void) => Promise<T>,
): Thenable<T> {
  const options = { location: ProgressLocation.Notification, title: inert(title), cancellable: true };
  return window.withProgress(options, (progress, token) => {
    let done = 0;
    return work(token, ({ message = '', percentage = done }) => {
      progress.report({ message: inert(message), increment: percentage - done || undefined });
      done = percentage;
    });
  });
}
