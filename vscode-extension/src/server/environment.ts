// The server's private Python environment, made from the wheels that the extension ships.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import { age, remove, touch, withLock } from './lock';

const PYTHONS = ['python3', 'python', 'python3.14', 'python3.13', 'python3.12', 'python3.11', 'python3.15', 'py'];
const VERSION_IF_SUITABLE = 'import sys, venv; print(sys.version); sys.exit(sys.version_info < (3, 11))';
// Another window may still run an older release from its own environment.
const UNUSED_MS = 30 * 24 * 60 * 60 * 1000;

export class PythonMissing extends Error {
  constructor() {
    super(
      'Proflens needs Python 3.11 or newer on PATH. Install it with your package manager or from ' +
        'python.org, or set proflens.serverCommand.',
    );
  }
}

export class Environment {
  private constructor(
    private readonly folder: string,
    private readonly wheels: string[],
    private readonly log: (text: string) => void,
  ) {}

  /** The environment under `storage` for these very wheels, whether or not it exists yet. */
  static async of(wheelFolder: string, storage: string, log: (text: string) => void): Promise<Environment> {
    const wheels = (await fs.readdir(wheelFolder)).sort().map((name) => path.join(wheelFolder, name));
    const hash = createHash('sha256');
    for (const wheel of wheels) {
      hash.update(await fs.readFile(wheel));
    }
    return new Environment(path.join(storage, `env-${hash.digest('hex').slice(0, 12)}`), wheels, log);
  }

  /** `-I` keeps a numpy.py in the working folder, or on PYTHONPATH, from being imported. */
  get serverCommand(): string[] {
    return [interpreter(this.folder), '-I', '-m', 'proflens', 'serve'];
  }

  /** Asks Python, because upgrading the system's interpreter breaks an environment that looks whole. */
  async works(): Promise<boolean> {
    await touch(this.folder);
    return (await this.outputOf(interpreter(this.folder), 'import proflens')) !== undefined;
  }

  /** One Python may fail where the next works, as when PyPI has no wheels for it. */
  async create(proxy: string, signal: AbortSignal): Promise<void> {
    let firstFailure: unknown;
    for await (const python of this.pythons()) {
      try {
        await this.createWith(python, proxy, signal);
        return;
      } catch (error) {
        signal.throwIfAborted();
        firstFailure ??= error;
      }
    }
    throw firstFailure instanceof Error ? firstFailure : new PythonMissing();
  }

  private get storage(): string {
    return path.dirname(this.folder);
  }

  /** Each suitable Python on PATH, once, however many names it has. */
  private async *pythons(): AsyncGenerator<string> {
    const seen = new Set<string>();
    for (const python of PYTHONS) {
      const version = await this.outputOf(python, VERSION_IF_SUITABLE);
      if (version === undefined) {
        this.log(`${python} is missing, or older than 3.11`);
      } else if (!seen.has(version)) {
        seen.add(version);
        yield python;
      }
    }
  }

  private async createWith(python: string, proxy: string, signal: AbortSignal): Promise<void> {
    await withLock(path.join(this.storage, 'install.lock'), signal, async () => {
      if (await this.works()) {
        return; // Another window made it while we waited.
      }
      await this.removeUnused();
      const draft = await fs.mkdtemp(path.join(this.storage, 'draft-'));
      try {
        await this.install(python, draft, proxy, signal);
        await remove(this.folder);
        await fs.rename(draft, this.folder);
      } finally {
        await remove(draft);
      }
    });
  }

  /** pip runs from its own wheel, since Debian's Python comes without ensurepip. */
  private async install(python: string, target: string, proxy: string, signal: AbortSignal): Promise<void> {
    const isPip = (wheel: string) => path.basename(wheel).startsWith('pip-');
    const pip = this.wheels.filter(isPip).map((wheel) => path.join(wheel, 'pip'));
    const packages = this.wheels.filter((wheel) => !isPip(wheel));
    const options = ['--only-binary', ':all:', '--no-user', '--no-input', '--disable-pip-version-check'];
    // Not as a flag: that would put the proxy's password in the log.
    const env = proxy ? { ...process.env, PIP_PROXY: proxy } : process.env;
    await this.run(python, ['-m', 'venv', '--without-pip', target], { env, signal });
    await this.run(interpreter(target), [...pip, 'install', ...options, ...packages], { env, signal });
  }

  private async removeUnused(): Promise<void> {
    for (const name of await fs.readdir(this.storage)) {
      const folder = path.join(this.storage, name);
      if (name.startsWith('draft-') || (name.startsWith('env-') && (await age(folder)) > UNUSED_MS)) {
        await remove(folder);
      }
    }
  }

  /** Undefined if it fails. */
  private outputOf(python: string, code: string): Promise<string | undefined> {
    const ended = promisify(execFile)(python, ['-I', '-c', code], { cwd: this.storage });
    return ended.then(({ stdout }) => stdout, () => undefined);
  }

  private run(python: string, words: string[], options: { env: NodeJS.ProcessEnv; signal: AbortSignal }): Promise<void> {
    this.log([python, ...words].join(' '));
    return new Promise((resolve, reject) => {
      execFile(python, ['-I', ...words], { cwd: this.storage, ...options }, (error, output, errors) => {
        this.log(output + errors);
        if (error) {
          const cause = errors.trim().split('\n').pop() ?? '';
          reject(new Error(`Proflens could not set up its server, which takes one download from PyPI. ${cause}`));
        } else {
          resolve();
        }
      });
    });
  }
}

function interpreter(environment: string): string {
  return path.join(environment, process.platform === 'win32' ? 'Scripts/python.exe' : 'bin/python');
}
