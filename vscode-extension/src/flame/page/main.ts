// Runs inside the webview.
import flamegraph, { type Cell, type Chart } from 'd3-flame-graph';
import { select } from 'd3-selection';
import type { FlameGraph, Frame } from '../../protocol';
import './style.css';

const KINDS: Record<string, string> = { sample: 'Samples', heap: 'Allocated bytes' };
const SHARE = new Intl.NumberFormat('en', { style: 'percent', maximumSignificantDigits: 3 });

const extension = acquireVsCodeApi();
const element = (id: string) => document.getElementById(id) as HTMLElement;
const search = element('search') as HTMLInputElement;
const reset = element('reset') as HTMLButtonElement;
let chart: Chart | undefined;
let shown = '';

function colour({ data, highlight }: Cell): string {
  if (highlight) {
    return 'var(--found)';
  }
  if (data.change !== undefined) {
    const strength = data.change === 0 ? 0 : Math.round(35 + 65 * Math.abs(data.change));
    return `color-mix(in srgb, var(${data.change < 0 ? '--gain' : '--loss'}) ${strength}%, var(--same))`;
  }
  if (data.cold !== undefined) {
    return data.cold === 1 ? 'var(--cold)' : data.cold > 0 ? 'var(--mixed)' : 'var(--warm)';
  }
  // The same function has the same shade everywhere.
  const shade = Array.from(data.name).reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 37, 0);
  return `hsl(${10 + shade} 88% 68%)`;
}

function onClick({ data: { path, line }, parent }: Cell): void {
  reset.disabled = !parent;
  if (path && line) {
    extension.postMessage({ type: 'reveal', place: { path, line } });
  }
}

function onSearch(found: Cell[], _zoomedValue: number, total: number): void {
  // The library's own sum leaves out what the zoom hides, yet its total does not.
  const isInside = ({ parent }: Cell): boolean => parent !== null && (parent.highlight === true || isInside(parent));
  const value = found.filter((cell) => !isInside(cell)).reduce((sum, { data }) => sum + data.value, 0);
  element('matches').textContent = !search.value ? '' : found.length ? `${SHARE.format(value / total)} of the total` : 'No match';
}

function draw(root: Frame, title: string): Chart {
  const showDetails = (label: string | null) => {
    element('details').textContent = label ?? `${title} · Click a frame to zoom in and open its source`;
  };
  const drawn = flamegraph()
    .width(element('graph').clientWidth)
    .cellHeight(20)
    .minFrameSize(1)
    .inverted(true)
    .resetHeightOnZoom(true)
    .transitionDuration(0)
    .getName(({ data }) => data.label)
    .label(({ data }) => `${data.label} · ${data.detail}`)
    .color(colour)
    .onClick(onClick)
    .setDetailsHandler(showDetails)
    // Not as a pattern, which `operator()` or `a|b` would be.
    .setSearchMatch(({ data, parent }, term) => parent !== null && term !== '' && data.name.toLowerCase().includes(term.toLowerCase()))
    .setSearchHandler(onSearch);
  select('#graph').datum(root).call(drawn);
  drawn.search(search.value);
  showDetails(null);
  return drawn;
}

function kindButton(kind: string, pressed: boolean): HTMLButtonElement {
  const button = document.createElement('button');
  button.textContent = KINDS[kind] ?? kind;
  button.ariaPressed = String(pressed);
  button.onclick = () => extension.postMessage({ type: 'load', kind });
  return button;
}

function show(graph: FlameGraph): void {
  const json = JSON.stringify(graph);
  if (json === shown) {
    return; // Keep the zoom.
  }
  shown = json;
  chart?.destroy();
  reset.disabled = true;
  element('kinds').replaceChildren(...graph.kinds.map((kind) => kindButton(kind, kind === graph.kind)));
  const comparing = graph.root?.change !== undefined;
  element('legend').hidden = comparing || graph.kind !== 'heap';
  element('changes').hidden = !comparing;
  element('message').textContent = graph.message ?? '';
  element('details').textContent = element('matches').textContent = '';
  chart = graph.root && draw(graph.root, graph.title ?? '');
}

search.oninput = () => chart?.search(search.value);
reset.onclick = () => chart?.resetZoom();
new ResizeObserver(() => chart?.width(element('graph').clientWidth).update()).observe(element('graph'));
window.addEventListener('message', ({ data }: MessageEvent<FlameGraph>) => show(data));
extension.postMessage({ type: 'load' });
