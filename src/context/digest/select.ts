import { sliceText } from '../../common/text';
import type { Counter } from '../tokens';

const MAX_LINE = 400;
/** After this many lines that did not fit, the budget counts as spent. */
const MAX_MISSES = 20;

/** The lower a line's rank, the sooner it is taken. A line without one is left out. */
export type Ranks = (number | undefined)[];

export interface TokenLimit {
  tokens: number;
  counter: Counter;
}

/** The best lines that fit, in their own order, with `…` for each gap. Long lines are cut. */
export function select(lines: readonly string[], ranks: Ranks, { tokens, counter }: TokenLimit): string {
  const order = lines.flatMap((_, index) => (ranks[index] === undefined ? [] : [index]));
  order.sort((a, b) => (ranks[a] ?? 0) - (ranks[b] ?? 0));
  const width = Math.max(40, Math.min(MAX_LINE, Math.floor(tokens / 2)));
  const taken = new Map<number, string>();
  let left = tokens - 2;
  let misses = 0;
  for (const index of order) {
    const line = cut(lines[index] ?? '', width);
    const cost = counter.text(line) + (taken.has(index - 1) || taken.has(index + 1) ? 1 : 3);
    if (cost <= left) {
      taken.set(index, line);
      left -= cost;
    } else if (++misses > MAX_MISSES) break;
  }
  const kept: string[] = [];
  let next = 0;
  const gap = (end: number): void => {
    if (end - next > 2 || lines.slice(next, end).some((line) => line.trim())) kept.push('…');
  };
  for (const [index, line] of [...taken].sort(([a], [b]) => a - b)) {
    gap(index);
    kept.push(line);
    next = index + 1;
  }
  gap(lines.length);
  return kept.join('\n');
}

export function cut(text: string, length: number): string {
  return text.length > length ? `${sliceText(text, 0, length)}…` : text;
}

/** The longest start of `text` that fits. It ends at a line's end where that loses little. */
export function leading(text: string, { tokens, counter }: TokenLimit): string {
  let start = sliceText(text, 0, Math.max(0, tokens) * 8);
  for (let count = counter.text(start); start && count > tokens; count = counter.text(start)) {
    start = sliceText(start, 0, Math.floor(start.length * Math.min(0.98, tokens / count)));
  }
  if (start === text) return text;
  const end = start.lastIndexOf('\n');
  return end > start.length / 2 ? start.slice(0, end) : start;
}

export const ALARM = /\b(?:error|fail(?:ed|ure)?|fatal|panic|exception|traceback|denied|warning)\b|错误|失败|异常/i;

/** Any text: its start, its end, and the first lines between that report trouble. */
export function headAndTail(text: string, limit: TokenLimit): string {
  const lines = text.split('\n');
  if (text.length / lines.length > MAX_LINE) {
    const tail = sliceText(text, -Math.ceil(limit.tokens / 12));
    return `${leading(text, { ...limit, tokens: limit.tokens - limit.counter.text(tail) - 3 })}\n…\n${tail}`;
  }
  let alarms = 0;
  const ranks = lines.map((line, index) => {
    const depth = Math.min(index, lines.length - 1 - index);
    if (depth > 3 && alarms < 30 && ALARM.test(line.slice(0, MAX_LINE))) return 3 + alarms++ / 2;
    return depth < limit.tokens ? depth : undefined;
  });
  return select(lines, ranks, limit);
}
