// The body of a private key, line by line, so that line numbers and diff marks around it stay as they are.
import type { Span } from './span';

const MARKER = /-{4,5} ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}/g;
/** An 8,192-bit key is about 6,400 characters; line prefixes and PGP subkeys add to that. */
const REACH = 32_768;
const LINE_END = /\r?\n|(?:\\{1,4}r)?\\{1,4}n/g;
const BASE64 = /[A-Za-z0-9+/]+={0,2}/g;
const HEADER = /^[^A-Za-z]*$|(?:Proc-Type|DEK-Info|Version|Comment): |[:-]\d+[:-]\s*$/;

interface Line {
  start: number;
  text: string;
}

/** Works inward from each marker, so that a key is still found when a cut has taken its other end. */
export function findPrivateKeys(text: string): Span[] {
  if (!text.includes('PRIVATE KEY')) return [];
  const markers = Array.from(text.matchAll(MARKER));
  return markers.flatMap((marker, index) => {
    const before = markers[index - 1];
    const after = markers[index + 1];
    if (marker[1] === 'BEGIN') {
      const from = marker.index + marker[0].length;
      return body(linesOf(text, from, Math.min(from + REACH, after?.index ?? Infinity)));
    }
    const from = Math.max(marker.index - REACH, before ? before.index + before[0].length : 0);
    return body(linesOf(text, from, marker.index).reverse());
  });
}

function linesOf(text: string, from: number, to: number): Line[] {
  const region = text.slice(from, to);
  const lines: Line[] = [];
  let start = 0;
  for (const { index, 0: ending } of region.matchAll(LINE_END)) {
    lines.push({ start: from + start, text: region.slice(start, index) });
    start = index + ending.length;
  }
  return [...lines, { start: from + start, text: region.slice(start) }];
}

/** Full lines of the key, and the one short line that stands next to them. Ends at any other text. */
function body(lines: readonly Line[]): Span[] {
  const spans: Span[] = [];
  let short: Span | undefined;
  for (const [index, { start, text }] of lines.entries()) {
    const runs = Array.from(text.matchAll(BASE64), ({ index: at, 0: run }) => {
      const mark = at === 0 && run.startsWith('+') && run.length % 2 === 1 ? 1 : 0;
      return { start: start + at + mark, end: start + at + run.length, rule: 'private-key' };
    });
    const long = runs.filter((run) => run.end - run.start >= 40);
    const last = runs.at(-1);
    if (long.length > 0) {
      // A key on one line has spaces where its line ends were.
      spans.push(...(short ? [short] : []), ...long, ...(long.length > 1 && last ? [last] : []));
      short = undefined;
    } else if (index === 0 || HEADER.test(text)) continue;
    else if (short || !last || !/^[^A-Za-z]*$|[:-]\d+[:-]\s*$/.test(text.slice(0, last.start - start))) break;
    else if (spans.length > 0) return [...spans, last];
    else short = last;
  }
  return short && short.end - short.start >= 16 && lines.length <= 3 ? [...spans, short] : spans;
}
