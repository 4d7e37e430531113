// A perf recording, in a window of its own.
import assert from 'node:assert/strict';
import { after, before, it } from 'node:test';
import { eventually } from '../support/wait.mjs';

export function recording({ editor }) {
  let window;
  before(async () => {
    window = await editor.open(editor.copyExample('blur', 'blur'), 'blur.cpp');
  });
  after(() => window.page.close());

  it('shows a costly call on its line, and names its callee', async () => {
    await window.shows(30, 'count', /^\d+% with callees/);
    await window.shows(26, 'lens', /of samples with callees/);
    assert.match(await (await window.hover(30, 5, 'with callees')).innerText(), /Calls blur_line/);
  });

  it('jumps from Costly Calls', async () => {
    await window.status.click();
    await window.row(await window.view('Costly Calls'), 'scratch + column').click();
    await window.isAt('blur.cpp', 30);
  });

  it('Choose Event', async () => {
    await window.run('Proflens: Choose Event');
    await window.choice('page-faults').click();
    await window.shows(7, 'lens', /% of page-faults/);
    await eventually(async () => assert.match(await window.status.innerText(), /page-faults/));
  });
}
