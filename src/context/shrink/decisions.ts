// Finds what the user decided about a call in its result, so that shrinking can keep it when it drops the rest.
import { textOf } from '../../common/messages';
import { cut } from '../digest/select';
import type { HistoryEntry } from '../entry';

const MAX_DECISION = 500;
const MAX_ANSWER = 2000;
const REVIEWED = /^(?:The user (?:rejected|edited) |Their reason: )/;
const DIFF_LINE = /^(?:[-+ \\]|@@|$)/;

/** An answer, a rejection, or the remarks on an edit that was accepted in part, without the lines that they quote. */
export function decisionIn({ call, result, original }: HistoryEntry): string | undefined {
  if (!result) return undefined;
  if (call?.name === 'ask_user' && !result.error) return cut(textOf(original.parts), MAX_ANSWER);
  if (result.error !== 'rejected' && result.facts?.kind !== 'edit') return undefined;
  const lines = textOf(original.parts)
    .replace(/^Error \(rejected\): /, '')
    .split('\n');
  const reviewed = lines.some((line) => REVIEWED.test(line));
  if (!reviewed && result.error !== 'rejected') return undefined;
  const quotes = lines.some((line) => /^The user (?:rejected change|edited) /.test(line));
  const said = (quotes ? lines.filter((line) => !DIFF_LINE.test(line)) : lines).join(' ');
  if (said.length <= MAX_DECISION) return said;
  // The reasons are the user's own words, so they are the last to go.
  const reasons = new Set(lines.flatMap((line) => /Their reason: .*/.exec(line) ?? []));
  return cut(quotes && reasons.size ? [...reasons].join(' ') : said, MAX_DECISION);
}
