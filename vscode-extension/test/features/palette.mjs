// The palette's commands, but for merging and the flame graph.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { it } from 'node:test';
import { eventually } from '../support/wait.mjs';

export function palette(session) {
  it('Go to Hottest Line', async () => {
    await session.window.run('Proflens: Go to Hottest Line');
    await session.window.isAt('table.h', 13);
    await session.window.openFile('search.cpp');
  });

  it('Next Hot Line', async () => {
    const { window } = session;
    await window.goTo(30);
    await window.run('Proflens: Next Hot Line');
    await window.isAt('search.cpp', 36);
  });

  it('Next Cold Allocation, wrapping round', async () => {
    await session.window.goTo(50);
    await session.window.run('Proflens: Next Cold Allocation');
    await session.window.isAt('search.cpp', 13);
  });

  it('Toggle Annotations', async () => {
    const { window } = session;
    const parts = [[15, 'count'], [15, 'bar'], [12, 'lens'], [14, 'hint']];
    await window.run('Proflens: Toggle Annotations');
    for (const part of parts) await window.shows(...part, undefined);
    await window.run('Proflens: Toggle Annotations');
    for (const part of parts) await window.shows(...part, /\d/);
  });

  it('Show Profile Summary', async () => {
    const { window } = session;
    await window.run('Proflens: Show Profile Summary');
    const page = await window.webview('table');
    await page.getByText('Cold contexts').waitFor();
    await window.run('View: Close Editor');
  });

  it('Export', async () => {
    const { window, inside } = session;
    await window.run('Proflens: Export');
    await window.choice('lcov').click();
    await window.answer('The file to write', 'lines.info');
    await window.notification('Wrote lines.info');
    assert.match(fs.readFileSync(inside('lines.info'), 'utf8'), /^DA:37,2096000$/m);
  });

  it('Copy Build Flags', async () => {
    const { window } = session;
    await window.run('Proflens: Copy Build Flags');
    await window.choice('Heap').click();
    await window.notification('Copied');
    assert.match(await window.page.evaluate('navigator.clipboard.readText()'), /^-fmemory-profile /);
    await window.clearNotifications();
  });

  it('Rescan', async () => {
    const { window, inside } = session;
    fs.renameSync(inside('profiled/long.profraw'), inside('long.txt'));
    await window.run('Proflens: Rescan');
    await window.shows(37, 'count', /^16k×/);
    fs.renameSync(inside('long.txt'), inside('profiled/long.profraw'));
    await window.shows(37, 'count', /^2\.1M×/);
  });

  it('Restart Server and Show Log', async () => {
    const { editor, window } = session;
    const [before] = editor.processes('proflens serve');
    await window.run('Proflens: Restart Server');
    await eventually(() => assert.deepEqual(editor.processes('proflens serve').map((pid) => pid === before), [false]));
    await window.shows(37, 'count', /^2\.1M×/);
    await eventually(() => assert.equal(editor.processes('proflens.worker.process').length, 1));
    await window.run('Proflens: Show Log');
    await window.page.locator('.panel .view-line', { hasText: /Starting.*proflens\sserve/ }).first().waitFor();
    await window.run('View: Toggle Panel Visibility');
  });
}
