// What is drawn on the source.
import assert from 'node:assert/strict';
import { it } from 'node:test';
import { seen } from '../support/window.mjs';

export function code(session) {
  it('draws counts, heat and lenses', async () => {
    const { window } = session;
    await window.shows(37, 'count', /^2\.1M× · [\d.]+k samples/);
    await window.shows(34, 'lens', /^131k calls · hot · \d+% of samples$/);
    await window.shows(27, 'lens', /^never called in counted runs · hot/);
    const lines = await window.lines();
    assert.deepEqual([lines[37].bar, lines[35].bar, lines[51].bar], ['4px solid', '2px solid', '2px dotted']);
    assert.deepEqual([lines[51].count, lines[32].count, lines[32].bar], ['0×', undefined, undefined]);
  });

  it("shows a cold hint whole, beside another extension's long one", async () => {
    await session.window.shows(13, 'hint', /whole_allowance:\s*cold\W+8 MiB$/);
  });

  it('opens a hover with the exact count', async () => {
    const hover = await session.window.hover(37);
    assert.match(seen(await hover.innerText()), /^Executed 2,096,000 times/);
  });

  it('lets a click beside a hot line set a breakpoint', async () => {
    const { window } = session;
    await window.clickGutter(37);
    await window.shows(37, 'breakpoint', /true/);
    await window.clickGutter(37);
    await window.shows(37, 'breakpoint', undefined);
  });

  it('moves numbers with their lines, and takes them from an edited one', async () => {
    const { window } = session;
    await window.goTo(35);
    await window.page.keyboard.insertText('\n++term;');
    await window.shows(38, 'count', /^2\.1M×/);
    await window.shows(36, 'count', undefined);
    await window.run('File: Revert File');
    await window.shows(35, 'count', /^131k×/);
  });

  it('switches inline counts off, and keeps the bars', async () => {
    const { editor, window } = session;
    editor.configure({ 'proflens.inline-counts': false });
    await window.shows(37, 'count', undefined);
    await window.shows(37, 'bar', /solid/);
    editor.configure({ 'proflens.inline-counts': true });
    await window.shows(37, 'count', /2\.1M×/);
  });
}
