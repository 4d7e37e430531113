// The flame graph lives in the bottom panel, where it is wide and the source stays in sight.
import { randomUUID } from 'node:crypto';
import { commands, Disposable, Uri, type Webview, type WebviewView, type WebviewViewProvider, window } from 'vscode';
import { Latest } from '../latest';
import type { FlameGraph } from '../protocol';
import type { Server } from '../server/server';
import { reveal } from '../sources';
import type { Answer, PageMessage } from './messages';

const VIEW = 'proflens.flameGraph';
const UNAVAILABLE: FlameGraph = { kinds: [], message: 'The server has given no flame graph. See Proflens: Show Log.' };

export class FlameView implements WebviewViewProvider {
  private readonly subscriptions: Disposable;
  private readonly latest = new Latest();
  private readonly latestSearch = new Latest();
  private zoom?: string[];
  private view?: WebviewView;
  private kind?: string;

  constructor(
    private readonly server: Server,
    private readonly extension: Uri,
  ) {
    this.subscriptions = Disposable.from(
      // The page holds the zoom and the search, which must outlast a look at another panel.
      window.registerWebviewViewProvider(VIEW, this, { webviewOptions: { retainContextWhenHidden: true } }),
      server.onDidChange(() => this.load()),
    );
  }

  async show(): Promise<void> {
    await this.server.start();
    await commands.executeCommand('setContext', 'proflens.flameGraphShown', true);
    await commands.executeCommand(`${VIEW}.focus`);
  }

  resolveWebviewView(view: WebviewView): void {
    this.view = view;
    view.onDidDispose(() => (this.view = undefined));
    view.onDidChangeVisibility(() => this.load());
    view.webview.onDidReceiveMessage(async (message: PageMessage) => {
      if (message.type === 'reveal') {
        await reveal(message.place, true);
      } else if (message.type === 'search') {
        const found = await this.server.peek('flameSearch', { kind: message.kind, text: message.text }, this.latestSearch.token());
        await (found && this.post({ searched: message.text, matches: found.message }));
      } else {
        this.kind = message.kind ?? this.kind;
        this.zoom = message.zoom;
        await this.load();
      }
    });
    const assets = Uri.joinPath(this.extension, 'dist');
    view.webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [assets] };
    view.webview.html = page(view.webview, assets);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private async load(): Promise<void> {
    if (!this.view?.visible || this.server.state === 'starting') {
      return;
    }
    const token = this.latest.token();
    let graph = await this.server.peek('flameGraph', { kind: this.kind, zoom: this.zoom }, token);
    if (this.kind && graph && !graph.root) {
      graph = await this.server.peek('flameGraph', {}, token);
    }
    if (!token.isCancellationRequested) {
      await this.post(graph ?? UNAVAILABLE);
    }
  }

  private async post(answer: Answer): Promise<void> {
    await this.view?.webview.postMessage(answer);
  }
}

/** No profile data goes into this markup: the page receives it as a message, and sets it as text. */
function page(webview: Webview, assets: Uri): string {
  const nonce = randomUUID();
  const asset = (name: string) => webview.asWebviewUri(Uri.joinPath(assets, name)).toString();
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'">
  <link rel="stylesheet" href="${asset('flame.css')}">
  <title>Flame Graph</title>
</head>
<body>
  <header>
    <span id="kinds" role="group" aria-label="What to show"></span>
    <input id="search" type="search" placeholder="Search functions" aria-label="Search functions">
    <button id="reset" disabled>Reset zoom</button>
    <span id="matches" role="status"></span>
    <span id="legend" hidden><i class="swatch cold"></i>cold <i class="swatch mixed"></i>mixed <i class="swatch warm"></i>not cold</span>
    <span id="changes" hidden><i class="swatch gain"></i>less <i class="swatch same"></i>the same, or noise <i class="swatch loss"></i>more</span>
  </header>
  <main><p id="message">Reading profiles…</p><div id="graph"></div></main>
  <footer id="details"></footer>
  <script nonce="${nonce}" src="${asset('flame.js')}"></script>
</body>
</html>`;
}
