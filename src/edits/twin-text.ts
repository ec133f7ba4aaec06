import { diffChars } from 'diff';
import { plainTwin } from '../common/lookalikes';
import { toLf } from '../versions/endings';

const MAX_DIFFERENCE = 2000;

export interface TextChange {
  old: string;
  fresh: string;
}

/**
 * The change as the file spells it, when `old` differs from one wording in `text` only in characters that look the
 * same. Whatever the change keeps of `old` keeps the file's characters.
 */
export function inFilesSpelling(text: string, change: TextChange): TextChange | undefined {
  const [file, old, fresh] = [toLf(text), toLf(change.old), toLf(change.fresh)];
  const decomposed = old.normalize('NFD');
  if (file.includes(decomposed)) return { old: decomposed, fresh: fresh.normalize('NFD') };

  const [plainFile, plainOld] = [plainTwin(file), plainTwin(old)];
  const wordings = new Set<string>();
  for (let at = plainFile.indexOf(plainOld); at >= 0; at = plainFile.indexOf(plainOld, at + old.length))
    wordings.add(file.slice(at, at + old.length));
  const [actual] = wordings;
  const parts = wordings.size === 1 && diffChars(old, fresh, { maxEditLength: MAX_DIFFERENCE });
  if (actual === undefined || !parts) return undefined;
  let at = 0;
  const kept = parts.map(({ value, added, removed }) => {
    if (added) return value;
    at += value.length;
    return removed ? '' : actual.slice(at - value.length, at);
  });
  return { old: actual, fresh: kept.join('') };
}
