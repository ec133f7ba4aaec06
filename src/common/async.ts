/** Settles as `promise` does, or rejects with the signal's reason as soon as it is aborted. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** `undefined` when `promise` has not settled after `ms`. */
export function within<T>(promise: Promise<T>, ms: number): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), Math.max(0, ms));
    void promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

export type Queue = <T>(task: () => Promise<T>) => Promise<T>;

/** Runs tasks in the order given, each once the one before has settled. */
export function oneAtATime(): Queue {
  let last: Promise<unknown> = Promise.resolve();
  return (task) => {
    const result = last.then(task);
    last = result.catch(() => undefined);
    return result;
  };
}

const SLICE_MS = 10;
let breathed = 0;

/**
 * Await this between the parts of a long computation, since every extension shares this thread. It yields to the event
 * loop unless it did so in the last `SLICE_MS`.
 */
export async function breathe(): Promise<void> {
  if (performance.now() - breathed < SLICE_MS) return;
  await new Promise((resolve) => setImmediate(resolve));
  breathed = performance.now();
}
