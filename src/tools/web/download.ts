// One GET with its redirects. Each further host, and each address behind a name, is judged before it is connected to.
import { codeOf, messageOf, Refusal } from '../../common/errors';
import { NetError } from '../../net/errors';
import { send } from '../../net/http';
import type { Redactor } from '../../protocol/policy';
import type { Running } from '../../protocol/tool';
import { permitsAfter } from './permits';
import { checkedUrl } from './url';

const MAX_BYTES = 10 * 1024 * 1024;
const MAX_REDIRECTS = 10;
const SECONDS = 30;
const HEADERS = {
  accept: 'text/markdown, text/html, application/json, */*;q=0.8',
  'accept-encoding': 'gzip, br',
  'user-agent': 'Mozilla/5.0 (compatible; Belay)',
};
const BINARY = /^(image\/(?!svg)|audio\/|video\/|font\/|application\/(zip|gzip|wasm|x-tar)\b)/i;

export interface Download {
  /** After the redirects. */
  url: string;
  /** Such as `404 Not Found`. Absent for a success. */
  failure?: string;
  contentType: string;
  bytes: Uint8Array;
}

interface Needs extends Pick<Running, 'escalate'> {
  redactor: Redactor;
  signal: AbortSignal;
  /** The time limit. The user's time to answer does not count. */
  seconds?: number;
}

/** The host of `first` has been allowed already. */
export async function download(first: URL, needs: Needs): Promise<Download> {
  const { redactor, seconds = SECONDS } = needs;
  const clock = startClock(seconds * 1000);
  const signal = AbortSignal.any([needs.signal, clock.signal]);
  const permits = permitsAfter(first, (intent) => {
    signal.throwIfAborted();
    return clock.pausedFor(needs.escalate(intent));
  });
  let url = first;
  const admit = (addresses: string[]): Promise<void> => permits.addresses(url, addresses);

  try {
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await send(url, { method: 'GET', headers: HEADERS, signal, maxBytes: MAX_BYTES, admit });
      const location = [301, 302, 303, 307, 308].includes(response.status) ? response.headers.get('location') : null;
      if (location === null) return await read(url, response);
      await response.body?.cancel();
      // Node reads a header as Latin-1, and servers write this one in UTF-8.
      const next = checkedUrl(Buffer.from(location, 'latin1').toString(), redactor, url);
      await permits.redirect(url, next);
      url = next;
    }
    throw new Refusal('fetch_failed', `${first.href} redirects more than ${MAX_REDIRECTS} times.`);
  } catch (error) {
    needs.signal.throwIfAborted();
    if (error instanceof Refusal) throw error;
    if (clock.signal.aborted) throw new Refusal('timeout', `${url.href} did not arrive within ${seconds} s.`);
    throw new Refusal('fetch_failed', `${url.href} could not be fetched. ${causeOf(error, url)}`);
  } finally {
    clock.end();
  }
}

async function read(url: URL, response: Response): Promise<Download> {
  const contentType = response.headers.get('content-type') ?? '';
  const failure = response.ok ? undefined : `${response.status} ${response.statusText}`.trim();
  const binary = BINARY.test(contentType);
  if (binary && !failure) throw notText(url.href, contentType);
  return { url: url.href, failure, contentType, bytes: new Uint8Array(binary ? [] : await response.arrayBuffer()) };
}

export function notText(url: string, contentType: string): Refusal {
  return new Refusal(
    'not_text',
    `${url} is ${contentType.split(';')[0] || 'binary'}, not a page, a PDF, JSON or text.`,
  );
}

function causeOf(error: unknown, { host }: URL): string {
  if (error instanceof NetError) return error.message;
  const code = codeOf(error) ?? '';
  if (/^(Z_|ERR__ERROR_)/.test(code)) return 'Its compressed content is damaged.';
  const known: Partial<Record<string, string>> = {
    ECONNREFUSED: `Nothing is listening at ${host}.`,
    ECONNRESET: `${host} closed the connection before the answer was complete.`,
    ENOTFOUND: `The name ${host} was not found.`,
    EPROTO: `${host} does not speak https.`,
  };
  return known[code] ?? `${messageOf(error) || code}.`;
}

/** `signal` is aborted when the time is up, and by `end`, which closes any connection that is still open. */
function startClock(ms: number): { signal: AbortSignal; pausedFor<T>(wait: Promise<T>): Promise<T>; end(): void } {
  const controller = new AbortController();
  let due = performance.now() + ms;
  let timer: NodeJS.Timeout;
  const run = (): void => void (timer = setTimeout(() => controller.abort(), due - performance.now()).unref());
  run();
  return {
    signal: controller.signal,
    pausedFor(wait) {
      clearTimeout(timer);
      const began = performance.now();
      return wait.finally(() => {
        due += performance.now() - began;
        run();
      });
    },
    end() {
      clearTimeout(timer);
      controller.abort();
    },
  };
}
