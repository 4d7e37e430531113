// From a machine with no Python to a working server. Each test goes on from the one before.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, afterEach, before, describe, it } from 'node:test';
import { Editor, PYTHON } from './support/editor.mjs';
import { eventually } from './support/wait.mjs';

describe('setting up', () => {
  const editor = new Editor();
  const bin = path.join(editor.folder, 'bin');
  const callLog = path.join(editor.folder, 'calls');
  const calls = () => fs.readFileSync(callLog, 'utf8').split('\n').filter(Boolean);
  const stored = () => (fs.existsSync(editor.storage) ? fs.readdirSync(editor.storage) : []);
  const workspace = editor.copyExample('my search');
  let window;

  function program(name, script) {
    fs.writeFileSync(path.join(bin, name), `#!/bin/sh\necho "${name} $*" >> "${callLog}"\n${script}\n`, { mode: 0o755 });
    return path.join(bin, name);
  }

  /** Everything on PATH but Python. */
  function linkPrograms() {
    for (const folder of process.env.PATH.split(path.delimiter).filter((entry) => fs.existsSync(entry))) {
      for (const name of fs.readdirSync(folder).filter((entry) => !/^py(thon|$)/.test(entry))) {
        if (!fs.lstatSync(path.join(bin, name), { throwIfNoEntry: false })) {
          fs.symlinkSync(path.resolve(folder, name), path.join(bin, name));
        }
      }
    }
  }

  before(async () => {
    fs.mkdirSync(bin);
    fs.writeFileSync(callLog, '');
    linkPrograms();
    program('python3', 'exit 1'); // As a Python that is too old answers.
    fs.writeFileSync(path.join(workspace, 'numpy.py'), 'raise SystemExit("imported from the workspace")');
    editor.configure({ 'security.workspace.trust.startupPrompt': 'always' });
    await editor.start({ env: { PATH: bin }, trust: true });
  });
  afterEach((test) => editor.recordFailure(test));
  after(() => editor.stop());

  it('installs with its licence, the notices of what it bundles, and a description of each setting', () => {
    const extensions = path.join(editor.folder, 'extensions');
    const installed = path.join(extensions, fs.readdirSync(extensions).find((name) => name.startsWith('proflens.')));
    const read = (name) => fs.readFileSync(path.join(installed, name), 'utf8');
    const { version, contributes } = JSON.parse(read('package.json'));
    const wheels = fs.readdirSync(path.join(installed, 'wheels')).map((name) => name.split('-').slice(0, 2).join(' '));
    assert.match(read('LICENSE.txt'), /Apache License/);
    assert.ok(wheels.includes(`proflens ${version}`));
    for (const name of ['vscode-languageclient', ...wheels.filter((wheel) => !wheel.startsWith('proflens '))]) {
      assert.match(read('ThirdPartyNotices.txt'), new RegExp(`^===== ${name.replaceAll('_', '[-_]')} `, 'im'));
    }
    const settings = contributes.configuration.flatMap(({ properties }) => Object.values(properties));
    assert.deepEqual(settings.filter((setting) => !setting.markdownDescription), []);
  });

  it('starts nothing where there is no source file and no profile, and says how to make one', async () => {
    const notes = path.join(editor.folder, 'notes');
    fs.mkdirSync(notes);
    fs.writeFileSync(path.join(notes, 'todo.txt'), 'milk');
    const other = await editor.open(notes, 'todo.txt');
    await other.press('Yes, I trust');
    await other.run('Proflens: Show Log');
    await other.page.locator('.panel .view-line', { hasText: /Waiting\sfor\sa\sC/ }).waitFor();
    await (await other.view('Profiles')).getByText('Copy Build Flags').waitFor();
    assert.deepEqual([calls(), stored(), await other.status.count()], [[], [], 0]);
    await other.page.close();
  });

  it('stays off in an untrusted workspace', async () => {
    window = await editor.open(workspace, 'src/search.cpp');
    await window.press("No, I don't trust");
    await window.run('Extensions: Show Extensions Unsupported By Workspace');
    await window.pane('Disabled in Restricted Mode').getByText('Proflens', { exact: true }).waitFor();
    assert.deepEqual([calls(), stored(), await window.status.count()], [[], [], 0]);
  });

  it('says what to install when there is no suitable Python', async () => {
    await window.run('Workspaces: Manage Workspace Trust');
    await window.page.locator('.workspace-trust-editor .monaco-button', { hasText: /^Trust/ }).first().click();
    await window.page.getByText('You trust this folder').waitFor();
    await window.page.locator('.monaco-modal-editor-block .codicon-close:visible').first().click();
    await window.notification('needs Python 3.11 or newer');
    assert.deepEqual(stored(), []);
  });

  it('says why when a suitable Python fails', async () => {
    // It stays on PATH, so the next test has to get past it.
    program('python', 'case "$*" in *"-m venv"*) echo "No venv here." >&2; exit 1;; esac');
    await window.press('Try Again', await window.notification('needs Python'));
    await window.notification(/could not set up its server.*No venv here/);
    assert.deepEqual(stored(), []);
  });

  it('makes one environment for two windows, and runs the server from it', async () => {
    // The first window's install is held up until the second has come to the lock.
    const gate = path.join(editor.folder, 'gate');
    program('python3.12', `case "$*" in *"-m venv"*) until [ -e "${gate}" ]; do sleep 0.2; done;; esac\nexec "${PYTHON}" "$@"`);
    const installs = () => calls().filter((call) => call.startsWith('python3.12 -I -m venv'));
    await window.press('Try Again', await window.notification('could not set up its server'));
    await eventually(() => assert.ok(installs().length));
    const probes = () => calls().filter((call) => call.startsWith('python -I -c')).length;
    const earlier = probes();
    const second = await editor.open(workspace, 'src/search.cpp');
    await eventually(() => assert.equal(probes(), earlier + 1));
    fs.writeFileSync(gate, '');

    await second.shows(13, 'hint', /cold\W+8 MiB/);
    await second.page.close();
    await window.shows(16, 'count', /^4,000×/);
    assert.equal(installs().length, 1);
    assert.match(stored().join(), /^env-\w+$/);
  });

  it('merges with that environment', async () => {
    await window.run('Proflens: Merge All Runs');
    await window.notification(/Merged \d profiles/);
    await window.clearNotifications();
  });

  it('says so when proflens.serverCommand does not start', async () => {
    editor.configure({ 'proflens.serverCommand': [path.join(bin, 'no-such-server')] });
    await window.notification(/could not start its server with .*no-such-server/);
    await window.shows(16, 'count', undefined);
  });

  it('runs proflens.serverCommand, and offers to start it again if it dies', async () => {
    const pid = path.join(editor.folder, 'pid');
    editor.configure({ 'proflens.serverCommand': program('my proflens', `echo $$ > "${pid}"\nexec "${PYTHON}" -m proflens "$@"`) });
    await window.shows(16, 'count', /^4,000×/);
    process.kill(Number(fs.readFileSync(pid, 'utf8')), 'SIGKILL');
    await window.shows(16, 'count', undefined);
    await window.press('Try Again', await window.notification('server has stopped'));
    await window.shows(16, 'count', /^4,000×/);
    assert.equal(calls().filter((call) => call === 'my proflens serve').length, 2);
  });

  it('goes back to its own environment without making it again', async () => {
    const before = calls();
    editor.configure({ 'proflens.serverCommand': [] });
    await eventually(() => assert.throws(() => process.kill(Number(fs.readFileSync(path.join(editor.folder, 'pid'), 'utf8')), 0)));
    await eventually(async () => assert.match(await window.status.innerText(), /counts/));
    assert.deepEqual(calls(), before);
  });
});
