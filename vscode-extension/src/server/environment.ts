// The server's private Python environment, made from the wheels that the extension ships.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import { age, remove, touch, withLock } from './lock';

const PYTHONS = ['python3', 'python', 'python3.14', 'python3.13', 'python3.12', 'python3.11', 'python3.15', 'py'];
const IS_SUITABLE = 'import sys, venv; sys.exit(sys.version_info < (3, 11))';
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
    return this.succeeds(interpreter(this.folder), 'import proflens');
  }

  async create(signal: AbortSignal): Promise<void> {
    const python = await this.findPython();
    await withLock(path.join(this.storage, 'install.lock'), signal, async () => {
      if (await this.works()) {
        return; // Another window made it while we waited.
      }
      await this.removeUnused();
      const draft = await fs.mkdtemp(path.join(this.storage, 'draft-'));
      try {
        await this.install(python, draft, signal);
        await remove(this.folder);
        await fs.rename(draft, this.folder);
      } finally {
        await remove(draft);
      }
    });
  }

  private get storage(): string {
    return path.dirname(this.folder);
  }

  private async findPython(): Promise<string> {
    for (const python of PYTHONS) {
      if (await this.succeeds(python, IS_SUITABLE)) {
        return python;
      }
      this.log(`${python} is missing, or older than 3.11`);
    }
    throw new PythonMissing();
  }

  /** pip runs from its own wheel, since Debian's Python comes without ensurepip. */
  private async install(python: string, target: string, signal: AbortSignal): Promise<void> {
    const isPip = (wheel: string) => path.basename(wheel).startsWith('pip-');
    const pip = this.wheels.filter(isPip).map((wheel) => path.join(wheel, 'pip'));
    const packages = this.wheels.filter((wheel) => !isPip(wheel));
    const options = ['--only-binary', ':all:', '--no-user', '--no-input', '--disable-pip-version-check'];
    await this.run(python, ['-m', 'venv', '--without-pip', target], signal);
    await this.run(interpreter(target), [...pip, 'install', ...options, ...packages], signal);
  }

  private async removeUnused(): Promise<void> {
    for (const name of await fs.readdir(this.storage)) {
      const folder = path.join(this.storage, name);
      if (name.startsWith('draft-') || (name.startsWith('env-') && (await age(folder)) > UNUSED_MS)) {
        await remove(folder);
      }
    }
  }

  private succeeds(python: string, code: string): Promise<boolean> {
    return promisify(execFile)(python, ['-I', '-c', code], { cwd: this.storage }).then(() => true, () => false);
  }

  private run(python: string, words: string[], signal: AbortSignal): Promise<void> {
    this.log([python, ...words].join(' '));
    return new Promise((resolve, reject) => {
      execFile(python, ['-I', ...words], { cwd: this.storage, signal }, (error, output, errors) => {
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
