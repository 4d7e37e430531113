// One VS Code window, driven as a person would. Nothing here sleeps: it waits for what it needs.
import assert from 'node:assert/strict';
import { eventually } from './wait.mjs';

const BRIEFLY = { timeout: 5000 };

/** The text that a person sees. */
export const seen = (text) => text.replace(/[\u00a0\u200a]/g, ' ').replace(/\u2060/g, '').trim();

const textsOf = async (locator) => (await locator.allTextContents()).map(seen);

/** Runs in the page. Rows are not in DOM order, so they are matched to line numbers by position. */
function readLines(editor) {
  const all = (selector, root = editor) => [...root.querySelectorAll(selector)];
  const style = (element, pseudo) => editor.ownerDocument.defaultView.getComputedStyle(element, pseudo);
  const text = (element) => element.textContent.replace(/[\u00a0\u200a]/g, ' ');
  const top = (element) => element.getBoundingClientRect().top;
  const numbers = all('.line-numbers').filter(text).map((number) => [top(number), text(number)]).sort(([a], [b]) => a - b);
  const lines = Object.fromEntries(numbers.map(([, number]) => [number, {}]));
  const lineOf = (element, y = top(element)) => lines[numbers.find(([numberTop]) => numberTop >= y - 4)?.[1]] ?? {};
  for (const row of all('.view-line')) {
    lineOf(row).hint = all('[class*="dyn-rule-"]', row).map(text).join('').trim() || undefined;
    const labels = all('[class*="TextEditorDecorationType"]', row).map((part) => style(part, '::after').content);
    lineOf(row).count = labels.find((label) => label.startsWith('"'))?.slice(1, -1);
  }
  for (const bar of all('.view-overlays [class*="TextEditorDecorationType"]')) {
    const { borderLeftStyle, borderLeftWidth } = style(bar);
    if (borderLeftStyle !== 'none') lineOf(bar).bar = `${borderLeftWidth} ${borderLeftStyle}`;
  }
  for (const lens of all('.codelens-decoration')) {
    // Lenses that were scrolled out stay in the DOM, with old text.
    if (lens.checkVisibility({ visibilityProperty: true }) && top(lens) >= top(editor) - 2) lineOf(lens).lens = text(lens).trim();
  }
  for (const dot of all('.glyph-margin-widgets .codicon-debug-breakpoint')) lineOf(dot).breakpoint = true;
  return lines;
}

/** Runs in the page. A list reuses its rows, and a mouse click may time out after it has happened. */
function clickIfStill(row, label) {
  const matches = row.isConnected && label.test(row.textContent);
  if (matches) row.click();
  return matches;
}

export class Window {
  constructor(page) {
    this.page = page;
    this.editor = page.locator('.editor-instance .monaco-editor').first();
    this.picker = page.locator('.quick-input-widget');
    this.input = this.picker.locator('.quick-input-box input');
    this.dialog = page.locator('.monaco-dialog-box');
    this.status = page.locator('[id="proflens.proflens.status"]');
  }

  /** `{line: {hint, count, bar, lens, breakpoint}}` for the lines on screen. */
  lines() {
    return this.editor.evaluate(readLines);
  }

  /** Wait until that part of a line matches, or is absent if there is no pattern. */
  shows(line, part, pattern) {
    return eventually(async () => {
      const found = (await this.lines())[line][part];
      return pattern ? assert.match(String(found), pattern) : assert.equal(found, undefined);
    });
  }

  /** Run a palette command. */
  async run(title) {
    await this.#quickOpen(`>${title}`, new RegExp(`^${title}$`));
  }

  async openFile(name) {
    await this.#quickOpen(name, new RegExp(`^${name}$`));
    await this.page.locator('.tab.active', { hasText: name }).waitFor();
  }

  async goTo(line, column = 1) {
    await this.#quickOpen(`:${line}:${column}`, new RegExp(`line ${line}\\b`));
    await this.isAt(undefined, line);
  }

  isAt(file, line) {
    return eventually(async () => {
      assert.match(await this.page.locator('[id="status.editor.selection"]').innerText(), new RegExp(`Ln ${line},`));
      if (file) assert.equal(await this.page.locator('.tab.active .label-name').first().innerText(), file);
    });
  }

  async hover(line, column = 5, text = 'Executed') {
    await this.goTo(line, column);
    const box = this.editor.locator('.monaco-hover:visible .rendered-markdown', { hasText: text }).first();
    await eventually(async () => {
      await this.run('Show or Focus Hover');
      await box.waitFor(BRIEFLY);
    });
    return box;
  }

  async clickGutter(line) {
    const number = await this.editor.locator('.line-numbers').getByText(String(line), { exact: true }).boundingBox();
    await this.page.mouse.click(number.x - 8, number.y + number.height / 2);
  }

  /** A menu ignores the mouse for a moment after it opens. */
  chooseInMenu(title) {
    const item = this.page.getByRole('menuitem', { name: title });
    return eventually(async () => {
      await item.click(BRIEFLY);
      await item.waitFor({ state: 'detached', timeout: 500 });
    });
  }

  tick(text) {
    return this.choice(text).getByRole('checkbox').click();
  }

  choice(text) {
    return this.picker.locator('.monaco-list-row', { hasText: text }).first();
  }

  /** Wait for the picker or input box that asks this. */
  asks(question) {
    return this.picker.locator(`input[placeholder*="${question}"]`).or(this.picker.getByText(question)).first().waitFor();
  }

  async answer(question, text) {
    await this.asks(question);
    await this.input.fill(text);
    await this.input.press('Enter');
  }

  press(button, where = this.dialog) {
    return where.getByRole('button', { name: button }).first().click();
  }

  /** Wait for a notification. They are read in their centre, since toasts hide by themselves. */
  async notification(text) {
    const centre = this.page.locator('.notifications-center.visible');
    const row = centre.locator('.monaco-list-row', { hasText: text }).first();
    await eventually(async () => {
      if (!(await centre.isVisible())) await this.page.locator('[id="status.notifications"]').click(BRIEFLY);
      await row.waitFor(BRIEFLY);
    });
    return row;
  }

  async clearNotifications() {
    await this.run('Notifications: Clear All Notifications');
  }

  /** Show one of our views, with the others folded so that all its rows are drawn. */
  async view(title) {
    await this.run(`Proflens: Focus on ${title} View`);
    const pane = this.pane(title);
    await pane.locator('.pane-header.expanded').waitFor();
    for (const header of await this.page.locator('.sidebar .pane-header').all()) {
      const isOther = (await header.locator('.title').textContent()) !== title;
      if (isOther && (await header.getAttribute('aria-expanded')) === 'true') await header.locator('.twisty-container').click();
    }
    return pane;
  }

  pane(title) {
    return this.page.locator('.sidebar .pane', { has: this.page.locator(`.pane-header .title:text-is("${title}")`) });
  }

  row(pane, text) {
    return pane.locator('.monaco-list-row', { hasText: text }).first();
  }

  rows(pane) {
    return textsOf(pane.locator('.monaco-list-row'));
  }

  async expand(pane, text) {
    const row = this.row(pane, text);
    if ((await row.getAttribute('aria-expanded')) !== 'true') await row.locator('.monaco-tl-twistie').click();
  }

  /** The page inside the webview that holds `selector`. */
  webview(selector) {
    return eventually(async () => {
      for (const frame of this.page.frames().slice(1)) {
        if (await frame.locator(selector).first().isVisible()) return frame;
      }
      assert.fail(`No webview has ${selector}`);
    });
  }

  /** Tries again if a window that is still starting takes the focus away. */
  #quickOpen(query, label) {
    return eventually(async () => {
      await this.page.evaluate("document.activeElement.matches('iframe') && document.querySelector('.statusbar').focus()");
      await this.page.keyboard.press('F1');
      await this.input.fill(query, BRIEFLY);
      const row = this.picker.locator('.label-name:visible', { hasText: label }).first();
      assert.ok(await row.evaluate(clickIfStill, label, BRIEFLY));
    });
  }
}
