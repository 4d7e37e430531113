// The report's page. report.py puts flame.js and source.js before this, in one module.
/* global FlameChart, SourceView */

const byId = (id) => document.getElementById(id);
const SHARE = new Intl.NumberFormat('en', { style: 'percent', maximumSignificantDigits: 3 });
const packedPages = new Map([...document.querySelectorAll('script[data-link]')].map((script) => [script.dataset.link, script]));

/** `#/src/a.c:12` is a line of a source file. Any other address is a part of the overview. */
const parse = (address) => address.match(/^(.*?)(?::(\d+))?$/).slice(1);

let view;

async function showAddress(block = 'center') {
  const address = location.hash;
  const [link, line] = parse(address);
  const script = packedPages.get(link);
  if (script && view?.link !== link) {
    const opened = await SourceView.of(script);
    if (location.hash !== address) return;
    view = opened;
    view.draw(byId('code'));
    byId('code').scrollTo(0, 0);
    byId('source-name').textContent = script.dataset.name;
    byId('source-problems').textContent = view.problems.join('\n');
    byId('next-uncovered').disabled = !view.nextUncovered();
    byId('next-hot').disabled = !view.nextHot();
  }
  byId('overview').hidden = Boolean(script);
  byId('source').hidden = !script;
  if (script) {
    byId('line-details').replaceChildren(...view.select(Number(line ?? 0), block));
    byId('code').focus({ preventScroll: true });
  } else if (document.activeElement.closest('nav')) {
    byId(link.slice(1))?.scrollIntoView(); // The browser tried while it was hidden.
  }
}

/** Moving within a file adds nothing to the history, so that Back leaves it. */
function goTo(line, block) {
  if (line) {
    history.replaceState(null, '', `${view.link}:${line}`);
    showAddress(block);
  }
}

function setUpSource() {
  const keys = {
    u: () => goTo(view.nextUncovered(), 'center'),
    h: () => goTo(view.nextHot(), 'center'),
    j: () => goTo(view.step(1), 'nearest'),
    k: () => goTo(view.step(-1), 'nearest'),
  };
  byId('next-uncovered').onclick = keys.u;
  byId('next-hot').onclick = keys.h;
  byId('source').onkeydown = (event) => {
    if (!(event.ctrlKey || event.metaKey || event.altKey)) keys[event.key]?.();
  };
  byId('code').onclick = (event) => {
    const number = event.target.closest('.line')?.firstChild;
    if (number && getSelection().isCollapsed) {
      event.preventDefault();
      goTo(Number(number.textContent), 'nearest');
    }
  };
  // A problem or a caller may name a file that has no page, such as a binary.
  for (const link of document.querySelectorAll('a[href^="#/"]')) {
    if (!packedPages.has(parse(link.hash)[0])) link.removeAttribute('href');
  }
  window.onhashchange = () => showAddress();
  showAddress();
}

/** The first click sorts upwards. Rows with no value come last either way. */
function sortBy(heading) {
  const table = heading.closest('table');
  const sign = heading.ariaSort === 'ascending' ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? 'ascending' : 'descending';
  const isNumber = heading.classList.contains('number');
  const entries = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, value: isNumber ? Number(cell.dataset.value ?? sign * Infinity) : cell.textContent };
  });
  entries.sort((a, b) => sign * ((a.value > b.value) - (a.value < b.value)));
  table.tBodies[0].replaceChildren(...entries.map(({ row }) => row));
}

function setUpFiles() {
  for (const button of document.querySelectorAll('.sortable th button')) {
    button.onclick = () => sortBy(button.parentElement);
  }
  byId('filter').oninput = ({ target }) => {
    for (const row of byId('file-table').tBodies[0].rows) {
      row.hidden = !row.cells[0].textContent.toLowerCase().includes(target.value.toLowerCase());
    }
  };
}

function setUpFlameGraph(graphs) {
  const buttons = [...byId('kinds').children];
  const onPoint = (text) => (byId('frame-details').textContent = text ?? 'Click a frame to zoom in, or use the arrow keys and Enter.');
  const onZoom = (chain) => {
    const { path, label } = chain.at(-1);
    const hidden = !path || !packedPages.has(parse(path)[0]);
    Object.assign(byId('frame-source'), { hidden, href: path, textContent: `Source of ${label}` });
    byId('reset').disabled = chain.length === 1;
  };
  const chart = new FlameChart(byId('graph'), { onZoom, onPoint });
  const search = () => {
    const term = byId('search').value;
    const share = chart.search(term);
    // Frames too thin to draw are not in the report.
    byId('matches').textContent = !term ? '' : share ? `at least ${SHARE.format(share)} of the total` : 'No match among these frames';
  };
  const show = (index) => {
    const { root } = graphs[index];
    buttons.forEach((button, place) => (button.ariaPressed = String(place === index)));
    byId('change-legend').hidden = root.change === undefined;
    byId('cold-legend').hidden = root.change !== undefined || root.cold === undefined;
    byId('reset').onclick = () => show(index);
    chart.show(root, []);
    onZoom([root]);
    onPoint(null);
    search();
  };
  buttons.forEach((button, index) => (button.onclick = () => show(index)));
  byId('search').oninput = search;
  show(0);
}

byId('theme').onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
};
setUpFiles();
setUpSource();
if (byId('graphs')) setUpFlameGraph(JSON.parse(byId('graphs').textContent));
