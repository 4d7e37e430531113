// Objective-C and CUDA files, which VS Code counts as languages of their own.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { it } from 'node:test';
import { need } from '../support/editor.mjs';

const PROGRAM = 'int main(void) {\n  for (int i = 0; i < 7; ++i)\n    continue;\n}\n';
const COVERAGE = ['-fprofile-instr-generate', '-fcoverage-mapping'];

export function languages({ editor }) {
  it('annotates Objective-C, Objective-C++ and CUDA', async () => {
    const cwd = path.join(editor.folder, 'languages');
    const names = ['first.m', 'second.mm', 'third.cu'];
    fs.mkdirSync(cwd);
    for (const name of names) {
      const program = path.parse(name).name;
      fs.writeFileSync(path.join(cwd, name), PROGRAM);
      execFileSync(need('clang-22'), [...COVERAGE, '-xc', name, '-Wl,--build-id', `-o${program}`], { cwd });
      execFileSync(`./${program}`, { cwd, env: { LLVM_PROFILE_FILE: `${program}.profraw` } });
    }
    const window = await editor.open(cwd, names[0]);
    for (const name of names) {
      await window.openFile(name);
      await window.shows(3, 'count', /^7×/);
    }
    await window.page.close();
  });
}
