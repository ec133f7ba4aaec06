// Which URLs may be fetched at all, whatever the user's rules say about their hosts.
import { unescape } from 'node:querystring';
import { attempt, Refusal } from '../../common/errors';
import { isLoopback } from '../../net/addresses';
import type { Redactor } from '../../protocol/policy';

const MAX_LENGTH = 4000;
/** How many encodings, one inside the other, are undone in the search for a secret. */
const LAYERS = 3;

type Secrets = Pick<Redactor, 'redact' | 'hasPlaceholder'>;

/** The URL that the model gave, or with `from`, the one that a redirect names. Throws a `Refusal` that does not quote it. */
export function checkedUrl(text: string, secrets: Secrets, from?: URL): URL {
  const refusal = (code: string, fault: string): Refusal =>
    new Refusal(code, `${from ? `${from.href} redirects to a URL that` : 'The URL'} ${fault}. It was not fetched.`);
  const url = attempt(() => (from ? new URL(text, from) : withScheme(text.trim())));
  if (!url || !/^https?:$/.test(url.protocol)) throw refusal('invalid_url', 'is not an http or https address');
  if (Math.max(text.length, url.href.length) > MAX_LENGTH)
    throw refusal('invalid_url', `is over ${MAX_LENGTH.toLocaleString('en')} characters`);
  // Both, since parsing drops tabs and line breaks, and puts a host's name in lower case.
  const readings = [...new Set([text, url.href].flatMap((form) => decodings(form, LAYERS)))].join('\n');
  if (secrets.hasPlaceholder(readings) || secrets.redact(readings).text !== readings)
    throw refusal('secret_in_url', "holds a secret, or a secret's placeholder");
  if (url.username || url.password) throw refusal('invalid_url', 'holds a user name or a password');
  if (from) url.hash ||= from.hash;
  return url;
}

function withScheme(text: string): URL {
  if (/^([a-z][\w+.-]*:(?!\d)|[/\\.])/i.test(text)) return new URL(text);
  const plain = new URL(`http://${text}`);
  return isLoopback(plain) ? plain : new URL(`https://${text}`);
}

/** The text itself, and the text that percent-encoding, base64 or hexadecimal in it may stand for. */
function decodings(text: string, layers: number): string[] {
  if (layers === 0) return [text];
  // Base64 may hold a slash, or stand between two. Where it starts within a run is not known.
  const runs = (form: RegExp, encoding: 'base64' | 'hex', starts: number[]): string[] =>
    (text.match(form) ?? [])
      .flatMap((run) => starts.map((start) => Buffer.from(run.slice(start), encoding).toString()))
      .flatMap((decoded) => decoded.match(/(?:[\t\r\n]|[^\p{Cc}\ufffd]){8,}/gu) ?? []);
  const inner = new Set([
    unescape(text),
    unescape(text.replaceAll('+', ' ')),
    ...runs(/[\w+/-]{11,}/g, 'base64', [0, 1, 2, 3]),
    ...runs(/[\w+-]{11,}/g, 'base64', [0]),
    ...runs(/[\da-f]{16,}/gi, 'hex', [0, 1]),
  ]);
  inner.delete(text);
  return [text, ...[...inner].flatMap((decoded) => decodings(decoded, layers - 1))];
}
