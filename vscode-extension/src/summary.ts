// The profile summary: the server's Markdown, in VS Code's own preview.
import { commands, Disposable, EventEmitter, Uri, workspace } from 'vscode';
import type { Server } from './server/server';

const SUMMARY = Uri.from({ scheme: 'proflens', path: '/Profile Summary.md' });

export function provideSummary(server: Server): Disposable {
  const changed = new EventEmitter<Uri>();
  return Disposable.from(
    changed,
    server.onDidChange(() => changed.fire(SUMMARY)),
    workspace.registerTextDocumentContentProvider(SUMMARY.scheme, {
      onDidChange: changed.event,
      provideTextDocumentContent: async () => (await server.peek('summary', {}))?.markdown ?? 'The server is not running.',
    }),
  );
}

export async function showSummary(server: Server): Promise<void> {
  await server.start();
  await commands.executeCommand('markdown.showPreview', SUMMARY);
}
