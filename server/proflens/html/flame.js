// The flame graph of the editor and of the HTML report. It draws the frames of present/stacks.py.

const ROW_HEIGHT = 20;
const THINNEST = 1 / 2000; // Of the width.
const THINNEST_LABELLED = 1 / 80;

/** A frame among its siblings, in a form that outlives a new profile. */
const keyOf = (frame) => `${frame.name}\n${frame.path ?? ''}`;

function svg(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function colour(frame) {
  if (frame.change !== undefined) {
    const strength = frame.change === 0 ? 0 : Math.round(35 + 65 * Math.abs(frame.change));
    return `color-mix(in srgb, var(${frame.change < 0 ? '--gain' : '--loss'}) ${strength}%, var(--same))`;
  }
  if (frame.cold !== undefined) {
    return frame.cold === 1 ? 'var(--cold)' : frame.cold > 0 ? 'var(--mixed)' : 'var(--warm)';
  }
  // The same function has the same shade everywhere.
  const shade = Array.from(frame.name).reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 37, 0);
  return `hsl(${10 + shade} 88% 68%)`;
}

/** Callers are above their callees. A click or Enter zooms in, the arrow keys move, and Escape zooms out. */
export class FlameChart {
  #container;
  #listener;
  #chain = []; // From the root down to the frame that fills the width.
  #term = '';

  /** `onZoom` gets the chain of frames that the user chose, and `onPoint` a description or null. */
  constructor(container, listener) {
    this.#container = container;
    this.#listener = listener;
    container.classList.add('flame');
    container.onmouseleave = () => listener.onPoint(null);
  }

  /** The way down from the root, which `show` takes again. */
  get zoom() {
    return this.#chain.slice(1).map(keyOf);
  }

  /** Draw a tree, or nothing. As much of `zoom` holds as the tree has. */
  show(root, zoom = this.zoom) {
    this.#chain = root ? [root] : [];
    for (const key of zoom) {
      const next = this.#chain.at(-1)?.children?.find((child) => keyOf(child) === key);
      if (!next) break;
      this.#chain.push(next);
    }
    this.#draw();
  }

  /** Mark the frames whose names hold `term`. Returns their share of the tree, with their callees. */
  search(term) {
    this.#term = term.toLowerCase();
    this.#draw();
    const found = (frames = []) => frames.reduce((sum, frame) => sum + (this.#matches(frame) ? frame.value : found(frame.children)), 0);
    const [root] = this.#chain;
    return root ? found(root.children) / root.value : 0;
  }

  #matches(frame) {
    return this.#term !== '' && frame !== this.#chain[0] && frame.name.toLowerCase().includes(this.#term);
  }

  #draw() {
    const hadFocus = this.#container.contains(document.activeElement);
    const rows = [];
    const add = (chain, parent, left, width) => {
      const cell = { chain, parent, children: [], left, width };
      (rows[chain.length - 1] ??= []).push(cell);
      parent?.children.push(cell);
      cell.element = this.#element(cell, rows);
      return cell;
    };
    const addCallees = (cell) => {
      let { left } = cell;
      for (const child of cell.chain.at(-1).children ?? []) {
        const width = child.value / this.#chain.at(-1).value;
        if (width >= THINNEST) addCallees(add([...cell.chain, child], cell, left, width));
        left += width;
      }
    };
    const zoomed = this.#chain.reduce((parent, _, depth) => add(this.#chain.slice(0, depth + 1), parent, 0, 1), undefined);
    if (!zoomed) {
      this.#container.replaceChildren();
      return;
    }
    addCallees(zoomed);
    const size = { width: '100%', height: rows.length * ROW_HEIGHT, role: 'group', 'aria-label': 'Flame graph' };
    this.#container.replaceChildren(svg('svg', size, ...rows.flat().map((cell) => cell.element)));
    zoomed.element.setAttribute('tabindex', 0);
    if (hadFocus) zoomed.element.focus({ preventScroll: true });
  }

  #element(cell, rows) {
    const frame = cell.chain.at(-1);
    const depth = cell.chain.length - 1;
    const text = `${frame.label} · ${frame.detail}`;
    const box = { x: `${100 * cell.left}%`, y: depth * ROW_HEIGHT, width: `${100 * cell.width}%`, height: ROW_HEIGHT };
    const element = svg(
      'g',
      { class: 'frame', role: 'button', tabindex: -1 },
      svg('title', {}, text),
      svg('rect', { ...box, fill: this.#matches(frame) ? 'var(--found)' : colour(frame) }),
    );
    if (cell.width >= THINNEST_LABELLED) {
      element.append(svg('svg', box, svg('text', { x: 4, y: 14 }, frame.label))); // The inner svg clips it.
    }
    element.onclick = () => this.#zoomTo(cell.chain);
    element.onmouseenter = () => this.#listener.onPoint(text);
    element.onkeydown = (event) => {
      const beside = (step) => rows[depth][rows[depth].indexOf(cell) + step];
      const moves = { ArrowUp: cell.parent, ArrowDown: cell.children[0], ArrowLeft: beside(-1), ArrowRight: beside(1) };
      if (event.key in moves) {
        moves[event.key]?.element.focus();
        this.#listener.onPoint(document.activeElement.firstChild.textContent);
      } else if (['Enter', ' ', 'Escape'].includes(event.key)) {
        this.#zoomTo(event.key === 'Escape' ? cell.chain.slice(0, 1) : cell.chain);
      } else {
        return;
      }
      event.preventDefault();
    };
    return element;
  }

  #zoomTo(chain) {
    this.#chain = chain;
    this.#draw();
    this.#listener.onZoom(chain);
  }
}
