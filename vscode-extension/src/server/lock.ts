// A lock between editor windows: a folder whose holder keeps touching it.
import fs from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';

const HEARTBEAT_MS = 1_000;
const ABANDONED_MS = 30_000;

export async function withLock<T>(lock: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  while (!(await acquire(lock))) {
    await sleep(HEARTBEAT_MS, undefined, { signal });
  }
  const heartbeat = setInterval(() => void touch(lock), HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    await remove(lock);
  }
}

async function acquire(lock: string): Promise<boolean> {
  if ((await age(lock)) > ABANDONED_MS) {
    await remove(lock);
  }
  try {
    await fs.mkdir(lock);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') {
      return false;
    }
    throw error;
  }
}

/** Milliseconds since the last change, or 0 if there is no such file. */
export function age(file: string): Promise<number> {
  return fs.stat(file).then((stat) => Date.now() - stat.mtimeMs, () => 0);
}

export function touch(file: string): Promise<void> {
  return fs.utimes(file, new Date(), new Date()).catch(() => undefined);
}

export function remove(folder: string): Promise<void> {
  return fs.rm(folder, { recursive: true, force: true, maxRetries: 3 });
}
