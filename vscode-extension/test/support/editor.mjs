// A throw-away VS Code: code-server on a loopback port, and a headless Chromium to look at it.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { chromium } from 'playwright-core';
import { eventually, PATIENCE_MS } from './wait.mjs';
import { Window } from './window.mjs';

export const REPOSITORY = path.resolve(import.meta.dirname, '../../..');
export const PYTHON = which(process.env.PYTHON ?? 'python3');
export const OWN_SERVER = { 'proflens.serverCommand': [PYTHON, '-m', 'proflens', 'serve'] };
const VSIX = path.join(REPOSITORY, 'dist', 'proflens.vsix');

const SETTINGS = {
  'telemetry.telemetryLevel': 'off',
  'extensions.autoCheckUpdates': false,
  'extensions.autoUpdate': false,
  'extensions.ignoreRecommendations': true,
  'chat.disableAIFeatures': true,
  'git.enabled': false,
  'explorer.autoReveal': false,
  'files.autoSave': 'off',
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.colorTheme': 'Dark Modern',
  'workbench.reduceMotion': 'on',
  'window.menuStyle': 'custom',
  'editor.minimap.enabled': false,
  'editor.stickyScroll.enabled': false,
  'editor.cursorBlinking': 'solid',
};
const CHROMIUM_FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-gpu',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

/** The absolute path of a program, or undefined. */
export function which(program) {
  const folders = program.includes(path.sep) ? ['.'] : process.env.PATH.split(path.delimiter);
  return folders.map((folder) => path.resolve(folder, program)).find((file) => fs.existsSync(file));
}

export function need(program) {
  return which(program) ?? assert.fail(`${program} is not installed`);
}

export function launchChromium() {
  return chromium.launch({ executablePath: need(process.env.CHROMIUM ?? 'chromium'), args: CHROMIUM_FLAGS });
}

export class Editor {
  folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'proflens-editor-')));
  storage = path.join(this.folder, 'data/User/globalStorage/proflens.proflens');
  #settings = SETTINGS;
  #server;
  #address;
  #browser;
  #context;

  constructor() {
    // Whatever ends this process, code-server and its folder go with it.
    process.once('exit', () => this.#remove());
    for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(name, () => process.exit(1));
  }

  /** With `trust`, VS Code asks whether each folder is trusted. `extensions` are more .vsix files. */
  async start({ env = {}, trust = false, extensions = [], viewport = { width: 1400, height: 900 } }) {
    this.configure({});
    this.#browser = await launchChromium();
    this.#context = await this.#browser.newContext({ viewport, permissions: ['clipboard-read', 'clipboard-write'] });
    this.#context.setDefaultTimeout(PATIENCE_MS);
    this.#address = await this.#serve(env, trust, [VSIX, ...extensions]);
  }

  /** Change settings. Machine-scoped ones are not reliably read from User. */
  configure(changes) {
    this.#settings = { ...this.#settings, ...changes };
    for (const scope of ['User', 'Machine']) {
      fs.mkdirSync(path.join(this.folder, 'data', scope), { recursive: true });
      fs.writeFileSync(path.join(this.folder, 'data', scope, 'settings.json'), JSON.stringify(this.#settings));
    }
  }

  /** A copy of an example, to change freely. */
  copyExample(name, example = 'search') {
    const folder = path.join(this.folder, name);
    fs.cpSync(path.join(REPOSITORY, 'examples', example), folder, { recursive: true });
    return folder;
  }

  async open(folder, file) {
    const page = await this.#context.newPage();
    const payload = [['openFile', `vscode-remote://${this.#address}${encodeURI(path.join(folder, file))}`]];
    const query = `folder=${encodeURIComponent(folder)}&payload=${encodeURIComponent(JSON.stringify(payload))}`;
    await page.goto(`http://${this.#address}/?${query}`);
    await page.locator('.statusbar').waitFor();
    return new Window(page);
  }

  /** The ids of this editor's own processes whose command line holds `words`. */
  processes(words) {
    const read = (pid, name) => fs.readFileSync(`/proc/${pid}/${name}`, 'utf8');
    const matches = (pid) => {
      try {
        const [, , group] = read(pid, 'stat').split(') ').pop().split(' ');
        return Number(group) === this.#server.pid && read(pid, 'cmdline').replaceAll('\0', ' ').includes(words);
      } catch {
        return false; // It has just ended.
      }
    };
    return fs.readdirSync('/proc').map(Number).filter((pid) => pid && matches(pid));
  }

  /** Keep a picture of each window of a test that failed. */
  async recordFailure({ passed, name }) {
    for (const [index, page] of passed ? [] : this.#context.pages().entries()) {
      await page.screenshot({ path: path.join(REPOSITORY, 'build', 'failures', `${name.replace(/\W+/g, '-')}-${index}.png`) });
      await page.keyboard.press('Escape');
    }
  }

  async stop() {
    await this.#browser?.close();
    this.#signal('SIGTERM');
    await eventually(() => assert.ok(!this.#signal(0)), { patience: 3000 }).catch(() => undefined);
    this.#remove();
  }

  async #serve(overrides, trust, extensions) {
    const inside = (name) => path.join(this.folder, name);
    const env = {
      ...process.env,
      XDG_DATA_HOME: this.folder,
      PROFLENS_CACHE_DIR: inside('cache'),
      EXTENSIONS_GALLERY: '{}',
      VSCODE_CLI: '1', // Without it, extensions get a login shell's PATH in place of ours.
      ...overrides,
    };
    for (const name of ['VSCODE_IPC_HOOK_CLI', 'PORT', 'CODE_SERVER_HOST', 'NODE_TEST_CONTEXT']) delete env[name];
    fs.writeFileSync(inside('config.yaml'), 'auth: none\n');
    const flags = [
      ...['--config', inside('config.yaml'), '--user-data-dir', inside('data'), '--extensions-dir', inside('extensions')],
      ...['--disable-telemetry', '--disable-update-check'],
    ];
    const installs = extensions.flatMap((vsix, index) => {
      fs.copyFileSync(vsix, inside(`${index}.vsix`)); // conda's launcher splits arguments at spaces.
      return ['--install-extension', inside(`${index}.vsix`)];
    });
    await promisify(execFile)(need('code-server'), [...flags, ...installs], { env });

    flags.push('--bind-addr', '127.0.0.1:0', '--disable-proxy', ...(trust ? [] : ['--disable-workspace-trust']));
    // In its own process group, so that one signal reaches the language server too.
    this.#server = spawn(need('code-server'), flags, { env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
    let log = '';
    for (const stream of [this.#server.stdout, this.#server.stderr]) stream.on('data', (chunk) => (log += chunk));
    await once(this.#server, 'spawn');
    return eventually(() => log.match(/listening on http:\/\/(127\.0\.0\.1:\d+)/)?.[1] ?? assert.fail(log));
  }

  #signal(name) {
    try {
      return this.#server && process.kill(-this.#server.pid, name);
    } catch {
      return false;
    }
  }

  #remove() {
    this.#signal('SIGKILL');
    this.#server = undefined;
    fs.rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
