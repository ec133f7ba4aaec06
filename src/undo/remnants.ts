// After single hunks are undone or brought back: how much of each call's change the file still has. A hunk belongs to
// no one call, so this goes by the file's content.
import type { ChangedFile, Remnant } from '../protocol/changes';
import type { Logged } from '../protocol/events';
import { carry } from '../versions/carry';
import type { FileVersions } from '../versions/file-versions';
import { fromLogged, type Version } from '../versions/version';
import { changesOf, type CallChanges } from './history';

/** Only the calls that the `restored` files made a difference to. */
export async function remnantsAfter(
  versions: FileVersions,
  events: readonly Logged[],
  restored: readonly ChangedFile[],
  redo: boolean,
): Promise<Remnant[]> {
  const calls = changesOf(events).filter(({ kind }) => kind !== 'staged');
  const remnants: Remnant[] = [];
  for (const { path, from, to } of restored.map(fromLogged)) {
    // When a change's lines are gone, it counts as undone if an earlier change of the file is, and else as partly undone.
    let overwritten: Remnant['remains'] = redo ? 'all' : 'some';
    for (const { callId, files: changes, standing } of calls) {
      const change = standing.has(path) && changes.find((file) => file.path === path);
      if (!change) continue;
      const [was, is] = [await remainsIn(versions, change, from), await remainsIn(versions, change, to)];
      if (was === is) continue;
      remnants.push({ callId, path, remains: is ?? overwritten });
      if (is === 'none') overwritten = 'none';
    }
  }
  return remnants;
}

/** The changes of these calls from which single hunks are missing. */
export function withUndoneHunks(calls: readonly CallChanges[]): ChangedFile[] {
  return calls.flatMap(({ files, remnants }) => files.filter(({ path }) => (remnants.get(path) ?? 'all') !== 'all'));
}

/** `undefined` when something else has taken the place of the change's lines. */
async function remainsIn(
  versions: FileVersions,
  change: ChangedFile,
  now: Version | undefined,
): Promise<Remnant['remains'] | undefined> {
  const { path, from, to } = fromLogged(change);
  if (now?.hash === to?.hash) return 'all';
  if (now?.hash === from?.hash) return 'none';
  const redone = await carry(versions, { path, from, to }, now);
  const undone = await carry(versions, { path, from: to, to: from }, now);
  if (typeof redone === 'object' && redone.hash === now?.hash) return 'all';
  if (typeof undone === 'object' && undone.hash === now?.hash) return 'none';
  return typeof redone === 'object' && typeof undone === 'object' ? 'some' : undefined;
}
