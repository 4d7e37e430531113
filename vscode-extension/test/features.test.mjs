// Everything that a person sees and does, in one VS Code. Each test goes on from the one before.
import path from 'node:path';
import { after, afterEach, before, describe } from 'node:test';
import { createVSIX } from '@vscode/vsce';
import { code } from './features/code.mjs';
import { coverage } from './features/coverage.mjs';
import { flame } from './features/flame.mjs';
import { languages } from './features/languages.mjs';
import { merging } from './features/merging.mjs';
import { names } from './features/names.mjs';
import { palette } from './features/palette.mjs';
import { recording } from './features/recording.mjs';
import { tuning } from './features/tuning.mjs';
import { views } from './features/views.mjs';
import { working } from './features/working.mjs';
import { Editor, OWN_SERVER } from './support/editor.mjs';

describe('the extension', () => {
  const editor = new Editor();
  const workspace = editor.copyExample('my search');
  const session = { editor, window: undefined, inside: (name) => path.join(workspace, name) };

  before(async () => {
    const packagePath = path.join(editor.folder, 'long-hints.vsix');
    const cwd = path.join(import.meta.dirname, 'long-hints');
    await createVSIX({ cwd, packagePath, dependencies: false, allowMissingRepository: true, skipLicense: true });
    editor.configure({ ...OWN_SERVER, 'proflens.exclude': ['slow'] });
    await editor.start({ extensions: [packagePath], viewport: { width: 1500, height: 1400 } });
    session.window = await editor.open(workspace, 'src/search.cpp');
  });
  afterEach(async (test) => {
    await editor.recordFailure(test);
    if (!test.passed) await session.window.openFile('search.cpp');
  });
  after(() => editor.stop());

  const features = [code, views, flame, coverage, working, palette, merging, names, recording, tuning, languages];
  for (const feature of features) {
    describe(feature.name, () => feature(session));
  }
});
