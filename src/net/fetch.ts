import { send } from './http';

/**
 * `send` in the shape of `fetch`, for a library that takes one. It follows no redirect, and sets no limit on the size
 * of an answer, which may be a stream that lasts for days.
 */
export async function netFetch(address: string | URL, init: RequestInit = {}): Promise<Response> {
  const { signal, ...rest } = init;
  const request = new Request(address, rest);
  const body = request.body ? [Buffer.from(await request.arrayBuffer())] : undefined;
  const headers = { accept: '*/*', 'user-agent': 'Belay', ...Object.fromEntries(request.headers) };
  const { method } = request;
  const outgoing = { method, headers, body, signal: signal ?? undefined, maxBytes: Infinity, once: method !== 'GET' };
  const response = await send(new URL(address), outgoing).catch((cause: unknown) => {
    signal?.throwIfAborted();
    throw new TypeError('fetch failed', { cause });
  });
  return Object.defineProperty(response, 'url', { value: request.url });
}
