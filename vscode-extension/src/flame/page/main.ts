// Runs inside the webview.
import { FlameChart } from '../../../../server/proflens/html/flame.js';
import '../../../../server/proflens/html/flame.css';
import type { FlameGraph, Frame } from '../../protocol';
import './style.css';

const KINDS: Record<string, string> = { sample: 'Samples', heap: 'Allocated bytes' };
const SHARE = new Intl.NumberFormat('en', { style: 'percent', maximumSignificantDigits: 3 });

const extension = acquireVsCodeApi();
const element = (id: string) => document.getElementById(id) as HTMLElement;
const search = element('search') as HTMLInputElement;
const reset = element('reset') as HTMLButtonElement;
const chart = new FlameChart<Frame>(element('graph'), { onZoom, onPoint });
let shown: FlameGraph | undefined;

function onZoom(chain: Frame[]): void {
  reset.disabled = chain.length === 1;
  const { path, line } = chain.at(-1) ?? {};
  if (path && line) {
    extension.postMessage({ type: 'reveal', place: { path, line } });
  }
}

function onPoint(description: string | null): void {
  element('details').textContent = description ?? (shown?.root ? `${shown.title ?? ''} · Click a frame to zoom in and open its source` : '');
}

function onSearch(): void {
  const share = chart.search(search.value);
  element('matches').textContent = !search.value ? '' : share ? `${SHARE.format(share)} of the total` : 'No match';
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
window.addEventListener('message', ({ data }: MessageEvent<FlameGraph>) => show(data));
extension.postMessage({ type: 'load' });
