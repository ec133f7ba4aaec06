// Works on the lines that the model was shown, which may be part of a file in any language, so it needs no parser.
import { sliceText } from '../../common/text';
import { select, type TokenLimit, type Ranks } from './select';

const KEYWORD =
  /^(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|internal|static|abstract|final|async|declare|sealed|const|unsafe|override|suspend|open|data)\s+)*(?:function|class|interface|enum|struct|trait|impl|type|def|fn|fun|func|namespace|module|record)(?:\*?\s+[\p{L}_$(*]|<)/u;
const EXPORT = /^(?:export\b|module\.exports|exports\.|pub )/;
const ARROW = /^(?:const|let) [\w$]+(?::[^=]+)? = (?:async )?(?:function\b|\(.*\).*=>|[\w$]+ =>)/;
/** A name and an opening parenthesis. It is a signature if a body follows, and otherwise a call. */
const CALLABLE =
  /^(?!(?:if|for|foreach|while|switch|catch|return|else|do|try|with|await|new|match)\b)[\w$#<>[\]:*&~?, ]+\(/;
const MAX_SIGNATURE_LINES = 12;
/** This many lines that hold a word of the request come before the signatures. The others come after. */
const FIRST_HITS = 3;
const RANK = { firstHit: 0, outer: 1, inner: 2, parameters: 3, hit: 4, title: 5, aroundHit: 6, ends: 7 };
const COMMON = new Set(
  'about after also before does file files from have into just make please should that them then there this what when where which with would'.split(
    ' ',
  ),
);

/** The words of a request that could pick out a line. Chinese is taken in pairs of characters. */
export function termsOf(text: string): string[] {
  const start = text.slice(0, 4_000).toLowerCase();
  const words = start.match(/[a-z_$][\w$]{3,}/g) ?? [];
  const pairs = [...start.matchAll(/(?=([\u4e00-\u9fff]{2}))/g)].flatMap((match) => match[1] ?? []);
  return [...new Set([...words, ...pairs])].filter((word) => !COMMON.has(word)).slice(0, 60);
}

/** A file's signatures and headings, and the lines around those that hold one of `terms`. */
export function outline(text: string, terms: readonly string[], limit: TokenLimit): string {
  const lines = text.split('\n');
  const code = lines.map((line) => sliceText(line, 0, 240).replace(/^\s*\d+\t/, ''));
  const ranks: Ranks = [];
  const rank = (index: number, value: number): void => void (ranks[index] = Math.min(ranks[index] ?? value, value));
  code.forEach((line, index) => {
    const end = signatureEnd(code, index);
    if (end !== undefined || /^#{2,6} /.test(line)) rank(index, /^\s/.test(line) ? RANK.inner : RANK.outer);
    // One `#` starts a title in Markdown, but a comment in many languages.
    else if (line.startsWith('# ')) rank(index, RANK.title);
    else if (index < 5 || index === lines.length - 1) rank(index, RANK.ends);
    for (let next = index + 1; next <= (end ?? index); next++) rank(next, RANK.parameters);
  });
  // Plain prose, such as a PDF's, has nothing to outline, so it keeps more of its start.
  if (ranks.every((value) => value === RANK.ends))
    lines.slice(0, limit.tokens).forEach((_, index) => rank(index, RANK.ends));
  const lower = code.map((line) => line.toLowerCase());
  // A word on many lines picks out none of them, and the rarest says most.
  const hits = terms
    .map((term) => lower.flatMap((line, index) => (line.includes(term) ? [index] : [])))
    .filter(({ length }) => length <= 8)
    .sort((a, b) => a.length - b.length);
  [...new Set(hits.flat())].forEach((hit, order) => {
    rank(hit, order < FIRST_HITS ? RANK.firstHit : RANK.hit);
    for (let index = Math.max(0, hit - 1); index <= hit + 3; index++) rank(index, RANK.aroundHit);
  });
  return select(lines, ranks, limit);
}

/** The last line of the declaration that starts at `start`, if one does. Its parameters may take several lines. */
function signatureEnd(code: readonly string[], start: number): number | undefined {
  const line = code[start] ?? '';
  const first = line.trim();
  const declares = KEYWORD.test(first) || EXPORT.test(line) || ARROW.test(first);
  if (!declares && !CALLABLE.test(first)) return undefined;
  let depth = 0;
  for (let end = start; end < Math.min(code.length, start + MAX_SIGNATURE_LINES); end++) {
    const text = code[end]?.trim() ?? '';
    depth += text.split('(').length - text.split(')').length;
    if (depth <= 0) {
      const opensBody = /\)[^;=()]*\{$/.test(text) || (!text.endsWith(';') && code[end + 1]?.trim() === '{');
      return declares || opensBody ? end : undefined;
    }
    // A block inside the parentheses is an argument, not a parameter.
    if (text.endsWith('{')) break;
  }
  return declares ? start : undefined;
}
