// Nothing is in the way of ordinary work, and what the user chose holds.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { it } from 'node:test';
import { eventually } from '../support/wait.mjs';

export function working(session) {
  it('shows counts as hints while lines wrap', async () => {
    const { editor, window } = session;
    await window.openFile('search.cpp');
    await window.goTo(37);
    editor.configure({ 'editor.wordWrap': 'on' });
    await window.shows(37, 'hint', /2\.1M×/);
    await window.shows(37, 'count', undefined);
    editor.configure({ 'editor.wordWrap': 'off' });
    await window.shows(37, 'count', /2\.1M×/);
  });

  it('draws no bar over text, and none in a diff editor', async () => {
    const { window } = session;
    await window.shows(34, 'count', /131k×/);
    await window.shows(34, 'bar', undefined);
    await window.page.keyboard.insertText(' ');
    await window.run('File: Compare Active File with Saved');
    const diff = window.page.locator('.monaco-diff-editor .editor.modified');
    await diff.locator('.view-line [class*="TextEditorDecorationType"]').first().waitFor({ state: 'attached' });
    await eventually(async () => assert.equal(await diff.locator('.view-overlays [class*="TextEditorDecorationType"]').count(), 0));
    await window.run('View: Close Editor');
    await window.run('File: Revert File');
    await window.shows(37, 'bar', /solid/);
  });

  it('hides a kind with no tick, also after a restart', async () => {
    const { window } = session;
    await window.run('Proflens: Choose Profiles');
    await window.tick('search-heap');
    await window.press('OK', window.picker);
    await window.status.getByText(/^\s*counts · samples/).waitFor();
    await window.run('Proflens: Restart Server');
    await window.shows(37, 'count', /2\.1M×/);
    await window.status.getByText(/^\s*counts · samples/).waitFor();
    await window.run('Proflens: Choose Profiles');
    await window.tick('Choose automatically');
    await window.press('OK', window.picker);
    await window.status.getByText('counts · heap · samples').waitFor();
  });

  it('offers each kind of a mixed folder at once', async () => {
    const { window } = session;
    await window.run('Refresh Explorer');
    await window.page.locator('.explorer-folders-view').getByRole('treeitem', { name: 'profiled', exact: true }).click({ button: 'right' });
    await window.chooseInMenu('Merge Profiles');
    await window.asks('Choose the kind to merge');
    await window.choice('Samples').click();
    await window.choice('Extensible binary').waitFor();
    await window.page.keyboard.press('Escape');
  });

  it('shows progress in a view while the program is ranked', async () => {
    const { editor, window, inside } = session;
    const pane = await window.view('Hot but Untested');
    fs.renameSync(inside('profiled/production.afdo'), inside('production.txt'));
    await pane.getByText('This needs both').waitFor();
    const [worker] = editor.processes('proflens.worker.process');
    process.kill(worker, 'SIGSTOP'); // So that it cannot finish first.
    try {
      fs.renameSync(inside('production.txt'), inside('profiled/production.afdo'));
      editor.configure({ 'proflens.cold-lifetime': 199 });
      await pane.getByText('Ranking the program').waitFor();
    } finally {
      process.kill(worker, 'SIGCONT');
      editor.configure({ 'proflens.cold-lifetime': null });
    }
    await window.row(pane, 'popcount').waitFor();
  });

  it('jumps from a row while its list is ranked again', async () => {
    const { editor, window } = session;
    const pane = await window.view('Hot Loops');
    await window.row(pane, 'probe < 16').waitFor();
    await window.goTo(1);
    const [worker] = editor.processes('proflens.worker.process');
    process.kill(worker, 'SIGSTOP');
    try {
      editor.configure({ 'proflens.cold-lifetime': 198 });
      await pane.locator('.monaco-progress-container.active').waitFor({ state: 'attached' });
      await window.row(pane, 'probe < 16').click();
      await window.isAt('search.cpp', 36);
    } finally {
      process.kill(worker, 'SIGCONT');
      editor.configure({ 'proflens.cold-lifetime': null });
    }
  });
}
