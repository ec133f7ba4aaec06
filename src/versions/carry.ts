// Makes a change to a file that may have moved on since the change was made. Undo, staging and recovery all do this.
import { Refusal } from '../common/errors';
import type { FileVersions } from './file-versions';
import { mergeText } from './merge';
import { isFile, sameContent, type Change, type Version } from './version';

/**
 * Why a change cannot be carried: the file was `deleted`, its name is `taken` by another, it was `edited` and the change
 * deletes it, both `overlap`, or a copy that the merge needs is `lost`.
 */
export type Conflict = 'deleted' | 'taken' | 'edited' | 'overlap' | 'lost';

/** What the path should hold once `change` is made to `now`, or the conflict. */
export async function carry(
  versions: FileVersions,
  change: Change,
  now: Version | undefined,
): Promise<Version | undefined | Conflict> {
  const { from, to } = change;
  // Permissions that were changed since then stay.
  const withMode = (version: Version | undefined): Version | undefined => {
    if (!version || !now || !to || ![now, to].every(isFile)) return version;
    return { ...version, mode: now.mode === from?.mode ? to.mode : now.mode };
  };
  if (sameContent(now, from) || sameContent(now, to)) return withMode(to);
  if (isFile(from) && sameContent(from, to)) return withMode(now);
  if (!now) return 'deleted';
  if (!from) return 'taken';
  if (!to) return 'edited';
  if (![from, to, now].every(isFile)) return 'overlap';
  if (![from, to, now].every((version) => versions.isStored(version))) return 'lost';
  const hash = await merged(versions, change, now);
  return hash === undefined ? 'overlap' : withMode({ ...to, hash });
}

async function merged(versions: FileVersions, { path, from, to }: Change, now: Version): Promise<string | undefined> {
  const [base, wanted, current] = await Promise.all([from, to, now].map((version) => versions.decode(path, version)));
  if (!base || !wanted || !current) return undefined;
  const merge = mergeText(base.text, wanted.text, current.text);
  if (merge.kind === 'conflict') return undefined;
  try {
    // The encoding and the BOM are merged like a line: whichever side changed them wins.
    const sameFormat = base.encoding === current.encoding && base.encode('', '').equals(current.encode('', ''));
    const format = sameFormat ? wanted : current;
    if (wanted.encoding === current.encoding) return versions.keepText(merge.text, format, path);
    return versions.store.keep(format.encode(merge.text, path));
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}
