import { commands, Disposable, StatusBarAlignment, window } from 'vscode';
import { Latest } from './latest';
import type { Server } from './server/server';
import { isOn } from './settings';
import { inert } from './text';

export function showStatusBar(server: Server): Disposable {
  const item = window.createStatusBarItem('status', StatusBarAlignment.Left);
  item.name = 'Proflens';
  const latest = new Latest();

  function show(text: string, tooltip: string, command: string): void {
    Object.assign(item, { text, tooltip, command });
    item.show();
  }

  async function update(): Promise<void> {
    const token = latest.token();
    if (server.state === 'starting') {
      show('$(loading~spin) Proflens', 'The server is starting', 'proflens.showLog');
    } else if (server.state === 'failed') {
      show('$(error) Proflens', 'The server is not running. Click to try again', 'proflens.restartServer');
    }
    const status = await server.peek('statusBar', {});
    if (status && !token.isCancellationRequested) {
      const icon = status.state === 'loading' ? 'loading~spin' : isOn('annotations') ? 'flame' : 'eye-closed';
      const view = status.comparing ? 'changes' : 'profiles';
      const problems = status.problems ? ` $(warning) ${status.problems}` : '';
      show(`$(${icon}) ${inert(status.text)}${problems}`, inert(status.tooltip), `proflens.${view}.focus`);
      await commands.executeCommand('setContext', 'proflens.comparing', status.comparing === true);
    }
  }

  return Disposable.from(item, server.onDidChange(update));
}
