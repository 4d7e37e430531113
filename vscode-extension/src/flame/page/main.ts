// Runs inside the webview.
import { FlameChart } from '../../../../server/proflens/html/flame.js';
import '../../../../server/proflens/html/flame.css';
import type { FlameGraph, Frame } from '../../protocol';
import type { Answer } from '../messages';
import './style.css';

const KINDS: Record<string, string> = { sample: 'Samples', heap: 'Allocated bytes' };

const extension = acquireVsCodeApi();
const element = (id: string) => document.getElementById(id) as HTMLElement;
const search = element('search') as HTMLInputElement;
const reset = element('reset') as HTMLButtonElement;
const chart = new FlameChart<Frame>(element('graph'), { onZoom, onPoint });
let shown: FlameGraph | undefined;

function onZoom(chain: Frame[]): void {
  reset.disabled = chain.length === 1;
  if (shown?.root?.partial) {
    extension.postMessage({ type: 'load', kind: shown.kind, zoom: chart.zoom }); // For its thin frames.
  }
  const { path, line } = chain.at(-1) ?? {};
  if (path && line) {
    extension.postMessage({ type: 'reveal', place: { path, line } });
  }
}

function onPoint(description: string | null): void {
  element('details').textContent = description ?? (shown?.root ? `${shown.title ?? ''} · Click a frame to zoom in and open its source` : '');
}

/** The server works out the share, since the chart lacks the thinnest frames. */
function onSearch(): void {
  chart.search(search.value);
  if (search.value && shown?.kind) {
    extension.postMessage({ type: 'search', kind: shown.kind, text: search.value });
  } else {
    element('matches').textContent = '';
  }
}

function receive({ data }: MessageEvent<Answer>): void {
  if (!('searched' in data)) {
    show(data);
  } else if (data.searched === search.value) {
    element('matches').textContent = data.matches;
  }
}

function kindButton(kind: string, pressed: boolean): HTMLButtonElement {
  const button = document.createElement('button');
  button.textContent = KINDS[kind] ?? kind;
  button.ariaPressed = String(pressed);
  button.onclick = () => extension.postMessage({ type: 'load', kind });
  return button;
}

function show(graph: FlameGraph): void {
  chart.show(graph.root, graph.kind === shown?.kind ? chart.zoom : []);
  shown = graph;
  reset.disabled = chart.zoom.length === 0;
  element('kinds').replaceChildren(...graph.kinds.map((kind) => kindButton(kind, kind === graph.kind)));
  const comparing = graph.root?.change !== undefined;
  element('legend').hidden = comparing || graph.kind !== 'heap';
  element('changes').hidden = !comparing;
  element('message').textContent = graph.message ?? '';
  onPoint(null);
  onSearch();
}

search.oninput = onSearch;
reset.onclick = () => {
  chart.show(shown?.root, []);
  reset.disabled = true;
};
window.addEventListener('message', receive);
extension.postMessage({ type: 'load' });
