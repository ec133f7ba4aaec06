import { once } from 'node:events';
import { Worker, type WorkerOptions } from 'node:worker_threads';

/** Runs a worker until its first message, and ends it. `undefined` if that takes over `seconds`. */
export async function askWorker<Answer>(
  file: string,
  { seconds, stop, ...options }: WorkerOptions & { seconds: number; stop?: AbortSignal },
): Promise<Answer | undefined> {
  // Libraries print their complaints, which must not reach the command line's output.
  const worker = new Worker(file, { execArgv: [], stdout: true, stderr: true, ...options });
  const late = AbortSignal.timeout(seconds * 1000);
  try {
    return ((await once(worker, 'message', { signal: stop ? AbortSignal.any([stop, late]) : late })) as [Answer])[0];
  } catch (error) {
    if (late.aborted && !stop?.aborted) return undefined;
    throw error;
  } finally {
    void worker.on('error', () => undefined).terminate();
  }
}
