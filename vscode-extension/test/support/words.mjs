// The program of docs/tutorial.md, in a folder of its own.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { need, REPOSITORY } from './editor.mjs';

export class Words {
  constructor(editor) {
    this.folder = path.join(editor.folder, 'words');
    this.source = path.join(this.folder, 'words.cpp');
    fs.cpSync(path.join(REPOSITORY, 'examples', 'words'), this.folder, { recursive: true, filter: (file) => path.basename(file) !== 'build' });
  }

  measure() {
    return promisify(execFile)('sh', ['-e', 'measure.sh'], { cwd: this.folder, env: { ...process.env, CXX: need('clang++-22') } });
  }

  /** Make the tutorial's changes with these numbers, from 0, and measure again. */
  change(...numbers) {
    const page = fs.readFileSync(path.join(REPOSITORY, 'docs', 'tutorial.md'), 'utf8');
    const patches = [...page.matchAll(/```diff\n(.*?)```/gs)].map(([, patch]) => patch);
    let text = fs.readFileSync(this.source, 'utf8');
    for (const hunk of numbers.flatMap((number) => patches[number].split('@@\n'))) {
      const side = (other) => hunk.replace(new RegExp(`^[${other}].*\n`, 'gm'), '').replace(/^./gm, '');
      assert.ok(text.includes(side('+')), hunk);
      text = text.replace(side('+'), side('-'));
    }
    fs.writeFileSync(this.source, text);
    return this.measure();
  }
}
