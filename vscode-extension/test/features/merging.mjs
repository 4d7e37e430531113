// Merging, and choosing what is shown. llvm-profdata judges the results.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { it } from 'node:test';
import { need } from '../support/editor.mjs';
import { eventually } from '../support/wait.mjs';

export function merging(session) {
  function searches(profile) {
    const shown = execFileSync(need('llvm-profdata-22'), ['show', '--function=_Z6search', session.inside(profile)], { encoding: 'utf8' });
    return Number(shown.match(/Function count: (\d+)/)[1]);
  }

  async function mergeFromExplorer(...names) {
    const { window } = session;
    const row = (name) => window.page.locator('.explorer-folders-view').getByRole('treeitem', { name, exact: true });
    for (const name of names.length > 1 ? names : []) await row(name).click({ modifiers: ['Control'] });
    await row(names[0]).click({ button: 'right' });
    await window.chooseInMenu('Merge Profiles');
  }

  it('Merge Profiles, with a weight, does not change the counts on screen', async () => {
    const { window } = session;
    await window.run('Proflens: Merge Profiles');
    await window.tick('long.profraw');
    await window.tick('short.profraw');
    await window.press('OK', window.picker);
    await window.choice(/short\.profraw.*weight 1/).click();
    await window.answer('How many times', '5');
    await window.choice('Indexed').click();
    await window.answer('The file to write', 'merged.profdata');
    await window.notification('Merged 2 profiles into merged.profdata');
    assert.equal(searches('merged.profdata'), 135_000);
    await window.row(await window.view('Profiles'), 'merged.profdata').waitFor();
    await window.shows(34, 'lens', /^131k calls/);
  });

  it('shows another set from its row, and Choose Profiles goes back', async () => {
    const { window } = session;
    const row = window.row(window.pane('Profiles'), 'merged.profdata');
    await row.hover();
    await window.press('Show This Set', row);
    await window.shows(34, 'lens', /^135k calls/);
    await window.run('Proflens: Choose Profiles');
    await window.tick('merged.profdata');
    await window.tick('2 runs of');
    await window.press('OK', window.picker);
    await window.shows(34, 'lens', /^131k calls/);
  });

  it('Merge All Runs asks before it overwrites', async () => {
    const { window } = session;
    await window.run('Proflens: Merge All Runs');
    await window.dialog.getByText('merged.profdata already exists').waitFor();
    await window.press('Cancel');
    await window.run('Proflens: Merge All Runs');
    await window.dialog.waitFor();
    assert.equal(searches('merged.profdata'), 135_000);
    await window.press('Replace');
    await window.notification('Merged 3 profiles');
    assert.equal(searches('merged.profdata'), 131_000);
    await window.clearNotifications();
  });

  it("merges the Explorer's selection, in another format", async () => {
    const { window, inside } = session;
    for (const name of ['a.afdo', 'b.afdo']) fs.copyFileSync(inside('profiled/production.afdo'), inside(name));
    await window.run('Refresh Explorer');
    await mergeFromExplorer('a.afdo', 'b.afdo');
    await window.choice('to read or edit').click();
    await window.answer('The file to write', 'samples.txt');
    await window.notification('Merged 2 profiles into samples.txt');
    assert.match(fs.readFileSync(inside('samples.txt'), 'utf8'), /^ 2\.1: 48000$/m);
    for (const name of ['a.afdo', 'b.afdo']) fs.rmSync(inside(name));
    await window.clearNotifications();
  });

  it('cancels a merge, which leaves the old output whole', async () => {
    const { editor, window, inside } = session;
    fs.mkdirSync(inside('slow'));
    for (let run = 0; run < 5000; run++) fs.copyFileSync(inside('profiled/short.profraw'), inside(`slow/${run}.profraw`));
    await window.run('Refresh Explorer');
    await mergeFromExplorer('slow');
    await window.choice('Indexed').click();
    await window.answer('The file to write', 'merged.profdata');
    const running = () => editor.processes('proflens.worker.merging');
    const hold = () => process.kill(running()[0], 'SIGSTOP'); // So that it cannot finish first.
    await Promise.all([window.press('Replace'), eventually(hold, { pause: 20 })]);
    await window.press('Cancel', await window.notification('Merging into merged.profdata'));
    await eventually(() => assert.deepEqual(running(), []));
    assert.equal(searches('merged.profdata'), 131_000);
    await window.clearNotifications();
  });
}
