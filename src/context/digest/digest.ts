import type { Facts } from '../../protocol/results';
import { digestJson, digestSearch, digestTable } from './data';
import { outline } from './outline';
import { headAndTail, type TokenLimit } from './select';
import { digestTestLog } from './test-log';

/** A file whose shape and sample say more than an outline. */
export const DATA_FILE = /\.(?:jsonl?|ndjson|[ct]sv)$/i;

/** `kept` describes what `text` still holds, to complete the sentence "It kept only …". */
export interface Digest {
  text: string;
  kept: string;
}

export function digestLog(text: string, facts: Facts | undefined, limit: TokenLimit): Digest | undefined {
  const log = facts?.kind === 'command' && facts.class !== 'read' ? digestTestLog(text, limit) : undefined;
  return log === undefined ? undefined : { text: log, kept: 'the failures and totals' };
}

export function digestData(text: string, limit: TokenLimit): Digest | undefined {
  const data = digestJson(text, limit) ?? digestTable(text, limit);
  return data === undefined ? undefined : { text: data, kept: 'the shape, the row count and a sample' };
}

/** The best digest of any result. `terms` choose a file's excerpts. */
export function digest(text: string, facts: Facts | undefined, terms: readonly string[], limit: TokenLimit): Digest {
  if (facts?.kind === 'search') return { text: digestSearch(text, limit), kept: 'the first matches of each file' };
  if (facts?.kind === 'read') {
    const shape = DATA_FILE.test(facts.path) ? digestData(text.replace(/^\s*\d+\t/gm, ''), limit) : undefined;
    return shape ?? { text: outline(text, terms, limit), kept: 'an outline and key excerpts' };
  }
  return (
    digestLog(text, facts, limit) ??
    digestData(text, limit) ?? { text: headAndTail(text, limit), kept: 'the start, the end and lines about errors' }
  );
}

/** Room for the line that `withHandle` adds. */
export const HANDLE_TOKENS = 36;

export function withHandle({ text, kept }: Digest, handle: string): string {
  return `${text}\n[belay: only ${kept}; the whole is ${handle}]`;
}
