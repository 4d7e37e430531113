// Decide what starts the server, and set it up first if need be.
import fs from 'node:fs/promises';
import { CancellationError, type ExtensionContext, type LogOutputChannel, ProgressLocation, window } from 'vscode';
import type { Executable } from 'vscode-languageclient/node';
import { httpProxy, serverCommand } from '../settings';
import { Environment } from './environment';

export async function serverExecutable(context: ExtensionContext, log: LogOutputChannel): Promise<Executable> {
  const storage = context.globalStorageUri.fsPath;
  await fs.mkdir(storage, { recursive: true });
  let words = serverCommand();
  if (words.length === 0) {
    const environment = await Environment.of(context.asAbsolutePath('wheels'), storage, (text) => log.info(text));
    if (!(await environment.works())) {
      await create(environment);
    }
    words = environment.serverCommand;
  }
  log.info(`Starting ${words.join(' ')}`);
  const [command = '', ...args] = words;
  // Not in the workspace, where Windows would look for the program and `python -m` for modules.
  return { command, args, options: { cwd: storage } };
}

async function create(environment: Environment): Promise<void> {
  const options = { location: ProgressLocation.Notification, title: 'Proflens is setting up its server', cancellable: true };
  await window.withProgress(options, async (_progress, token) => {
    const cancel = new AbortController();
    token.onCancellationRequested(() => cancel.abort());
    await environment.create(httpProxy(), cancel.signal).catch((error: unknown) => {
      throw token.isCancellationRequested ? new CancellationError() : error;
    });
  });
}
