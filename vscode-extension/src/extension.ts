// The server computes and words everything. This extension starts it, draws, and asks.
import { type ExtensionContext, window, workspace } from 'vscode';
import { registerCommands } from './commands';
import { CoverageView } from './coverage';
import { showDecorations } from './decorations';
import { FlameView } from './flame/view';
import { Server } from './server/server';
import { isSource } from './sources';
import { showStatusBar } from './statusBar';
import { provideSummary } from './summary';
import { showViews } from './views';

// The same names activate the extension, in package.json.
const PROFILES = '**/{*.profraw,*.profdata,*.proftext,*.memprofraw,*.memprofdata,*.afdo,*.proflens,memprof.profraw.*,perf.data,perf.data.*,*.perf.data}';

let running: Server | undefined;

export function activate(context: ExtensionContext): void {
  const log = window.createOutputChannel('Proflens', { log: true });
  const server = (running = new Server(context, log));
  const flame = new FlameView(server, context.extensionUri);
  const coverage = new CoverageView(server);
  context.subscriptions.push(
    log,
    flame,
    coverage,
    registerCommands(server, flame, coverage),
    showDecorations(server),
    showViews(server),
    showStatusBar(server),
    provideSummary(server),
    workspace.onDidOpenTextDocument((document) => isSource(document) && server.start()),
    workspace.onDidChangeConfiguration(async (event) => {
      if (event.affectsConfiguration('proflens.serverCommand') && server.state !== 'idle') {
        await server.restart();
      } else if (event.affectsConfiguration('proflens') || event.affectsConfiguration('editor.wordWrap')) {
        await server.sendSettings();
      }
    }),
  );
  void startIfWanted(server);
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}

/** Opening a view activates the extension too, and that is no reason to install a server. */
async function startIfWanted(server: Server): Promise<void> {
  if (workspace.textDocuments.some(isSource) || (await workspace.findFiles(PROFILES, null, 1)).length > 0) {
    await server.start();
  } else {
    server.log.info('Waiting for a C, C++, Objective-C, CUDA or Rust file to be opened.');
  }
}
