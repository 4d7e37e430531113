// Retake ../docs/images, from the packaged extension on the example.
import path from 'node:path';
import { Editor, OWN_SERVER, REPOSITORY } from '../test/support/editor.mjs';
import { eventually } from '../test/support/wait.mjs';
import { Words } from '../test/support/words.mjs';

const editor = new Editor();
editor.configure({
  ...OWN_SERVER,
  'breadcrumbs.enabled': false,
  'editor.hover.above': false,
  'editor.occurrencesHighlight': 'off',
  'editor.renderLineHighlight': 'none',
});
await editor.start({ viewport: { width: 1280, height: 800 } });
const window = await editor.open(editor.copyExample('search'), 'src/search.cpp');
const { page } = window;

async function theme(name, className) {
  editor.configure({ 'workbench.colorTheme': name });
  await page.locator(`.monaco-workbench.${className}`).waitFor();
}

async function scrollTo(first) {
  await window.goTo(1);
  for (let line = 1; line < first; line++) await page.keyboard.press('Control+ArrowDown');
}

/** Once two pictures in a row are the same. */
async function take(name, shown = page) {
  let last;
  await eventually(async () => {
    const before = last;
    last = await shown.screenshot({ path: path.join(REPOSITORY, 'docs', 'images', `${name}.png`) });
    if (!before?.equals(last)) throw new Error(`${name} keeps changing`);
  });
}

try {
  await window.shows(13, 'hint', /cold/);
  await window.run('View: Close Primary Side Bar');
  await scrollTo(12);
  await window.editor.locator('.view-line', { hasText: /hits\s>\s0/ }).hover({ position: { x: 230, y: 9 } });
  await page.getByText('Executed 2,096,000 times').waitFor();
  await take('editor');

  await page.mouse.move(900, 2);
  await page.setViewportSize({ width: 1280, height: 516 });
  await scrollTo(12);
  for (const [name, title, className] of [
    ['high-contrast', 'Default High Contrast', 'hc-black'],
    ['dark', 'Dark Modern', 'vs-dark'],
    ['light', 'Light Modern', 'vs'],
  ]) {
    await theme(title, className);
    await take(name);
  }

  await page.setViewportSize({ width: 1540, height: 900 });
  await window.status.click();
  await window.expand(window.pane('Cold Allocations'), 'make_table');
  await window.row(window.pane('Hot but Untested'), 'popcount').click();
  const side = await page.locator('.part.sidebar').boundingBox();
  await page.mouse.move(side.x + side.width, 400);
  await page.mouse.down();
  await page.mouse.move(460, 400);
  await page.mouse.up();
  await page.mouse.move(900, 2);
  await take('views');

  await theme('Dark Modern', 'vs-dark');
  await page.setViewportSize({ width: 1280, height: 720 });
  await window.run('View: Close Primary Side Bar');
  await window.run('Proflens: Show Flame Graph');
  const flame = await window.webview('#graph g.frame');
  await flame.getByRole('button', { name: 'Allocated bytes' }).click();
  await flame.locator('#legend').waitFor();
  await scrollTo(12);
  await take('flame-graph');

  await theme('Dark Modern', 'vs-dark');
  const words = new Words(editor);
  await words.measure();
  const tuned = await editor.open(words.folder, 'words.cpp');
  await tuned.page.setViewportSize({ width: 1440, height: 900 });
  await tuned.shows(13, 'count', /10M/);
  await words.change(0, 2);
  await tuned.run('File: Revert File');
  await tuned.shows(13, 'hint', /KiB/);
  await tuned.run('Proflens: Compare with Baseline');
  await tuned.choice('the previous build').click();
  await tuned.row(await tuned.view('Changes'), 'Losses').waitFor();
  await tuned.run('Proflens: Show Flame Graph');
  await tuned.webview('#changes');
  await tuned.goTo(1);
  for (let line = 1; line < 12; line++) await tuned.page.keyboard.press('Control+ArrowDown');
  await take('changes', tuned.page);

  const timed = await editor.open(editor.copyExample('blur', 'blur'), 'blur.cpp');
  await timed.page.setViewportSize({ width: 1440, height: 900 });
  await timed.shows(30, 'count', /with callees/);
  await timed.shows(14, 'lens', /of samples/);
  await timed.status.click();
  await timed.row(await timed.view('Costly Calls'), 'scratch + column').click();
  await timed.hover(23, 8, 'with inlined');
  await take('perf', timed.page);
} finally {
  await editor.stop();
}
