// Names that look like Markdown, HTML, icons or terminal escapes stay text.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { before, it } from 'node:test';
import { need } from '../support/editor.mjs';
import { eventually } from '../support/wait.mjs';
import { seen } from '../support/window.mjs';

const NAMES = ['a|b', '__x__', 'see[this](command:proflens.showLog)', '<img/src=x>`tick`', '$(flame)\\x1b[31m'];
const OPERATOR = 'operator<<(std::vector<int';

function assertHolds(text, names) {
  for (const name of names) assert.ok(seen(text).includes(name), `${name} is not in ${text}`);
}

export function names(session) {
  before(async () => {
    const { editor, window, inside } = session;
    const run = (program, ...words) => execFileSync(program, words, { cwd: inside('.') });
    fs.copyFileSync(path.join(import.meta.dirname, 'names.cpp'), inside('names.cpp'));
    const compile = (...flags) => run(need('clang++-22'), 'names.cpp', '-Wl,--build-id', ...flags);
    compile('-fprofile-instr-generate=names.profraw', '-fcoverage-mapping', '-mllvm', '-enable-value-profiling', '-ocounted');
    compile('-fmemory-profile', '-g', '-fno-omit-frame-pointer', '-oallocating');
    run('./counted');
    run('./allocating');
    editor.configure({ 'proflens.exclude': ['slow', 'profiled', 'merged.*', 'samples.txt'] });
    await window.openFile('names.cpp');
    await window.shows(18, 'count', /^600×/);
  });

  it('in hovers', async () => {
    for (const [line, expected] of [[18, NAMES.slice(0, 3)], [19, NAMES.slice(3)]]) {
      const hover = await session.window.hover(line);
      assertHolds(await hover.innerText(), expected);
      assert.equal(await hover.locator('a:not([data-href^="file:"]), img, .codicon').count(), 0);
    }
  });

  it('in views', async () => {
    const pane = await session.window.view('Hot Functions');
    await eventually(async () => assertHolds((await session.window.rows(pane)).join('\n'), [...NAMES, OPERATOR]));
    assert.equal(await pane.locator('.monaco-list-row').locator('a[href], img, .codicon-flame').count(), 0);
  });

  it('in the flame graph', async () => {
    await session.window.run('Proflens: Show Flame Graph');
    const page = await session.window.webview('#graph g.frame');
    await eventually(async () => assertHolds((await page.locator('#graph text').allTextContents()).join('\n'), NAMES));
    assert.equal(await page.locator('a, img').count(), 0);
  });
}
