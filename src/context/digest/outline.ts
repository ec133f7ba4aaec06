// Works on the lines that the model was shown, which may be part of a file in any language, so it needs no parser.
import { sliceText } from '../../common/text';
import { select, type TokenLimit, type Ranks } from './select';

const KEYWORD =
  /^(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|internal|static|abstract|final|async|declare|sealed)\s+)*(?:function|class|interface|enum|struct|trait|impl|type|def|fn|func|namespace|module|record)\b/;
const EXPORT = /^(?:export|module\.exports|exports\.|pub |#{1,4} )/;
const SIGNATURE = /^(?!(?:if|for|while|switch|catch|return|else|do|try|with)\b)[\w<>[\]:*&~, ]+\(.*\)[^;=]*\{$/;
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

/** A file's declarations and headings, and the lines around those that hold one of `terms`. */
export function outline(text: string, terms: readonly string[], limit: TokenLimit): string {
  const lines = text.split('\n');
  const code = lines.map((line) => sliceText(line, 0, 240).replace(/^\s*\d+\t/, ''));
  const ranks: Ranks = code.map((line, index) => {
    const trimmed = line.trim();
    if (KEYWORD.test(trimmed) || EXPORT.test(line) || SIGNATURE.test(trimmed)) return /^\s/.test(line) ? 4 : 2;
    return index < 5 || index === lines.length - 1 ? 5 : undefined;
  });
  const lower = code.map((line) => line.toLowerCase());
  for (const term of terms) {
    const hits = lower.flatMap((line, index) => (line.includes(term) ? [index] : []));
    // A word on many lines picks out none of them.
    for (const hit of hits.length > 8 ? [] : hits) {
      for (let index = Math.max(0, hit - 1); index <= hit + 3; index++) {
        ranks[index] = Math.min(ranks[index] ?? 3, index === hit ? 1 : 3);
      }
    }
  }
  return select(lines, ranks, limit);
}
