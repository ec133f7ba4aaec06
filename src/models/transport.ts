// HTTP through `node:http` rather than Node's `fetch`, which gives up on a slow model after 300 s whatever the user
// set. VS Code also applies its proxy settings and the system's certificates to this module.
import http from 'node:http';
import https from 'node:https';
import { codeOf } from '../common/errors';
import { proxyFor } from '../common/proxy';
import type { Body } from './encoding';
import { isLoopback } from './endpoint';
import { KnownFailure } from './failure';

const MAX_BYTES = 128 * 1024 * 1024;
/** How long a response that is no longer read may take to end, so that its connection can be used again. */
const DRAIN_MS = 1000;

export interface Outgoing {
  method: string;
  headers: Record<string, string>;
  body?: Body;
  signal: AbortSignal;
}

/** Has no time limit of its own, and follows no redirect: that could take the key to another host. */
export async function send(url: URL, outgoing: Outgoing): Promise<Response> {
  const incoming = await exchange(url, outgoing, await proxyAgent(url));
  const status = incoming.statusCode ?? 0;
  const headers = new Headers();
  for (const [name, value] of Object.entries(incoming.headers)) headers.set(name, String(value));
  if (![204, 205, 304].includes(status)) return new Response(bodyOf(incoming), { status, headers });
  incoming.resume();
  return new Response(null, { status, headers });
}

function exchange(url: URL, outgoing: Outgoing, agent: http.Agent | undefined): Promise<http.IncomingMessage> {
  const { body, ...given } = outgoing;
  const length = body && { 'content-length': body.reduce((sum, piece) => sum + piece.length, 0) };
  // Without this header a server may compress as it likes, and nothing here would unpack it.
  const options = { ...given, headers: { ...given.headers, ...length, 'accept-encoding': 'identity' } };
  return new Promise((resolve, reject) => {
    let answered = false;
    const request = (url.protocol === 'https:' ? https : http).request(url, { ...options, agent }, (incoming) => {
      answered = true;
      resolve(incoming);
    });
    request.on('error', (error) => {
      // The server closed an idle connection just as it was taken up again.
      const stale = !answered && request.reusedSocket && ['ECONNRESET', 'EPIPE'].includes(codeOf(error) ?? '');
      if (stale) resolve(exchange(url, outgoing, agent));
      else reject(error);
    });
    for (const piece of body ?? []) request.write(piece);
    request.end();
  });
}

function bodyOf(incoming: http.IncomingMessage): ReadableStream<Uint8Array> {
  let wanted = true;
  let size = 0;
  return new ReadableStream({
    start(controller) {
      incoming.on('data', (chunk: Buffer) => {
        size += chunk.length;
        if (size > MAX_BYTES) incoming.destroy(new KnownFailure('request', 'The answer is over 128 MB.'));
        else if (wanted) controller.enqueue(chunk);
      });
      incoming.on('end', () => wanted && controller.close());
      // An error empties the stream's queue, so the reader first gets a turn to take what did arrive.
      incoming.on('error', (error) => setImmediate(() => wanted && controller.error(error)));
    },
    cancel() {
      wanted = false;
      if (!incoming.complete) setTimeout(() => incoming.complete || incoming.destroy(), DRAIN_MS).unref();
    },
  });
}

const agents = new Map<string, http.Agent>();

/** By `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`. This machine is always reached directly. */
async function proxyAgent(url: URL): Promise<http.Agent | undefined> {
  const proxy = isLoopback(url) ? '' : proxyFor(url, process.env);
  if (!proxy) return undefined;
  if (!/^https?:/i.test(proxy) || !URL.canParse(proxy)) {
    throw new KnownFailure('request', 'The proxy that the environment names is not an http or https URL.');
  }
  const key = `${url.protocol}${proxy}`;
  let agent = agents.get(key);
  if (!agent) {
    const { agentFor } = await import('./proxy');
    agents.set(key, (agent = agentFor(url, proxy)));
  }
  return agent;
}
