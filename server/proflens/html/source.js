// One source file with its figures, from the page that sources.py packed. All of it is set as text.

const LINES_PER_BLOCK = 100; // A block that is off screen is not laid out.
const HOT = 7;
const KEYWORDS = `as async auto await bool break case catch char class co_await co_return co_yield concept const
  const_cast consteval constexpr continue crate decltype default delete do double dyn dynamic_cast else enum explicit extern
  false final float fn for friend goto if impl in inline int let long loop match mod move mut mutable namespace new noexcept
  nullptr operator override private protected pub public ref reinterpret_cast requires return self Self short signed sizeof
  static static_assert static_cast struct switch template this throw trait true try type typedef typename union unsafe
  unsigned use using virtual void volatile where while`.split(/\s+/);

// C, C++ and Rust are alike enough for one pattern. Each group's name is a class of report.css.
const TOKENS = {
  comment: /\/\/.*|\/\*[^]*?(?:\*\/|(?![^]))/,
  string: /R"(?<tag>[^\s()\\]{0,16})\([^]*?\)\k<tag>"|\bb?r(?<marks>#*)"[^]*?"\k<marks>|"(?:\\[^]|[^"\\\n])*"|'(?:\\.[^'\n]{0,8}|[^'\\\n])'/,
  directive: /^[ \t]*#[ \t]*\w+|#!?\[[^\]\n]*\]/,
  literal: /\b\d(?:'?[\w.])*/,
  keyword: new RegExp(`\\b(?:${KEYWORDS.join('|')})\\b`),
};
const TOKEN = new RegExp(Object.entries(TOKENS).map(([name, { source }]) => `(?<${name}>${source})`).join('|'), 'gm');

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** For each line, its text as strings and coloured spans. */
function highlighted(text) {
  const lines = [[]];
  const add = (piece, className) =>
    piece.split('\n').forEach((part, index) => {
      if (index > 0) lines.push([]);
      if (part) lines.at(-1).push(className ? element('span', { className }, part) : part);
    });
  let done = 0;
  for (const match of text.matchAll(TOKEN)) {
    add(text.slice(done, match.index));
    add(match[0], Object.keys(TOKENS).find((name) => match.groups[name]));
    done = match.index + match[0].length;
  }
  add(text.slice(done));
  return lines;
}

/** As present/plain.py does, spell out each character that would act instead of showing. */
function printable(text) {
  const spelled = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const lines = text.replace(/\r\n?/g, '\n').replace(/\f|\n$/g, '');
  return lines.replace(/(?![\t\n])[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, spelled);
}

async function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const both = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'))).text();
  const end = both.indexOf('\n');
  return { which: [], withheld: [], partial: [], ...JSON.parse(both.slice(0, end)), text: printable(both.slice(end + 1)) };
}

export class SourceView {
  #page;
  #rows;

  /** `script` is the element that holds the packed page. */
  static async of(script) {
    return new SourceView(script.dataset.link, await unpacked(script.textContent));
  }

  constructor(link, page) {
    this.link = link;
    this.problems = page.problems;
    const partial = new Map(page.partial.map(([line, taken, total]) => [line, `${taken} of ${total} branches`]));
    this.#page = { ...page, partial, withheld: new Set(page.withheld) };
    this.#rows = highlighted(page.text).map((code, index) => this.#row(index + 1, code));
    this.line = 0;
  }

  draw(container) {
    const blocks = [];
    this.#rows.forEach((row, index) => {
      if (index % LINES_PER_BLOCK === 0) blocks.push(element('div', { className: 'block' }));
      const titles = this.#page.lenses[index + 1];
      blocks.at(-1).append(...(titles ? [element('div', { className: 'lens' }, titles.join(' | '))] : []), row);
    });
    const widest = this.#rows.reduce((most, _, index) => Math.max(most, this.#note(index + 1).label.length), 0);
    container.style.setProperty('--figure-width', `${widest + 2}ch`);
    container.replaceChildren(...blocks);
  }

  /** Mark a line, and return the rows of its hover. */
  select(line, block) {
    this.#rows[this.line - 1]?.classList.remove('selected');
    this.line = line;
    this.#rows[line - 1]?.classList.add('selected');
    this.#rows[line - 1]?.scrollIntoView({ block });
    const span = ([tag, text, href]) => element(tag, href ? { href } : {}, text);
    return this.#note(line).rows.map((row) => element('div', {}, ...row.map((part) => (Array.isArray(part) ? span(part) : part))));
  }

  step(lines) {
    return Math.min(Math.max(this.line + lines, 1), this.#rows.length);
  }

  nextUncovered() {
    return this.#nextRun((line) => this.#count(line) === '0');
  }

  nextHot() {
    return this.#nextRun((line) => this.#note(line).heat >= HOT);
  }

  /** The first line of the next run of such lines, wrapping round. Lines with no figure end no run. */
  #nextRun(isWanted) {
    const lines = this.#rows.map((_, index) => index + 1).filter((line) => this.#note(line).label);
    const starts = lines.filter((line, index) => isWanted(line) && !isWanted(lines[index - 1]));
    return starts.find((line) => line > this.line) ?? starts[0];
  }

  /** Of a line that coverage counts. */
  #count(line) {
    return this.#page.counts?.[this.#page.which[line] - 1];
  }

  /** The editor's words, or else the bare count. */
  #note(line) {
    const { notes, exact, heatStarts, which, withheld } = this.#page;
    const [label, heat, rows = [], tone = '', hints = []] = notes[line] ?? [];
    const count = this.#count(line);
    if (label || count === undefined) {
      return !label && withheld.has(line) ? { label: 'withheld', tone: 'warning', rows, hints } : { label: label ?? '', heat, tone, rows, hints };
    }
    const bare = exact ? `${BigInt(count).toLocaleString('en')}×` : count === '0' ? 'never ran' : 'ran';
    return { label: bare, heat: heatStarts.findLastIndex((start) => start < which[line]), tone, rows, hints };
  }

  #row(line, code) {
    const { label, heat = 0, tone, hints } = this.#note(line);
    const isUncovered = this.#count(line) === '0';
    const partial = !isUncovered && this.#page.partial.get(line);
    const remarks = partial ? [[partial, 'warning'], ...hints] : hints;
    return element(
      'div',
      { className: `line heat${heat}${isUncovered ? ' uncovered' : ''}` },
      element('a', { href: `${this.link}:${line}`, tabIndex: -1 }, String(line)),
      element('span', { className: `figure ${tone}` }, label),
      element('code', {}, ...code, ...remarks.map(([text, kind]) => element('span', { className: `hint ${kind}` }, text))),
    );
  }
}
