import { setTimeout as sleep } from 'node:timers/promises';

/** Generous, for loaded machines: only a failing test waits this long. */
export const PATIENCE_MS = Number(process.env.PROFLENS_TEST_PATIENCE ?? 120) * 1000;

/** Repeat `check` until it stops throwing, and return its result. */
export async function eventually(check, { patience = PATIENCE_MS, pause = 200 } = {}) {
  for (const end = Date.now() + patience; ; await sleep(pause)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}
