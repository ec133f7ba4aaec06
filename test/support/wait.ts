import { setTimeout as sleep } from 'node:timers/promises';

/** Resolves to what `check` returns once that is truthy. A check that throws is tried again, and its last error shown. */
export async function until(check, timeout = 50_000) {
  const deadline = Date.now() + timeout;
  for (;;) {
    try {
      const value = await check();
      if (value) return value;
      throw new Error(`Never became true: ${check}`);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(25);
  }
}
