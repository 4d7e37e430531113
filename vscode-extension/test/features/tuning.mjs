// Before and after: the loop of docs/tutorial.md, in a window of its own.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { it } from 'node:test';
import { eventually } from '../support/wait.mjs';
import { Words } from '../support/words.mjs';

export function tuning({ editor }) {
  let words, window;

  async function compareWith(baseline) {
    await window.run('Proflens: Compare with Baseline');
    await window.choice(baseline).click();
    await window.status.getByText(`Comparing with ${baseline}`).waitFor();
  }

  it('Save Baseline', async () => {
    words = new Words(editor);
    await words.measure();
    window = await editor.open(words.folder, 'words.cpp');
    await window.shows(13, 'count', /^10M×$/);
    await window.run('Proflens: Save Baseline');
    await window.answer('The file to write', 'before.proflens');
    await window.notification('Saved before.proflens: counts, heap');
    assert.ok(fs.existsSync(path.join(words.folder, 'before.proflens')));
    await window.clearNotifications();
  });

  it('compares with the previous build, on lines and lenses', async () => {
    await words.change(0, 2);
    await window.run('File: Revert File'); // Reads it from the disk now.
    await window.shows(13, 'hint', /582 KiB/);
    await compareWith('the previous build');
    await window.shows(12, 'lens', /▼ 10M× → 10k×/);
    await window.shows(13, 'count', /^▲ new: 582 KiB · 10k×$/);
    await window.shows(28, 'count', /▼ 260 MiB → 0 B/);
    assert.match(await (await window.hover(28)).innerText(), /Blocks allocated: 9,997 → 0 since the baseline/);
  });

  it('lists gains and losses, and jumps to them', async () => {
    await compareWith('before.proflens');
    const pane = await window.view('Changes');
    await window.row(pane, /−99\.7% · bytes in all/).waitFor();
    await window.row(pane, /new: 582 KiB · Counter::find/).click();
    await window.isAt('words.cpp', 13);
  });

  it('colours the flame graph by change', async () => {
    await window.run('Proflens: Show Flame Graph');
    const page = await window.webview('#graph g.frame');
    const fill = (name) => page.locator('#graph g.frame', { has: page.locator('title', { hasText: name }) }).first().locator('rect').getAttribute('fill');
    await page.locator('#changes').waitFor();
    assert.match(await fill(/^main/), /--gain\) 100%/);
    assert.match(await fill(/^Counter::find/), /--loss\) 100%/);
    assert.match(await fill(/^std::vector::push_back/), /\) 0%/);
  });

  it('Stop Comparing', async () => {
    await window.run('Proflens: Stop Comparing');
    await window.shows(13, 'count', /^10k×$/);
    await eventually(async () => assert.equal(await window.pane('Changes').count(), 0));
  });
}
