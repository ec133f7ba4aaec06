// After single hunks are undone or brought back: how much of each call's change the file still has. A hunk belongs to
// no one call, so this goes by the file's content.
import type { ChangedFile, Remnant } from '../protocol/changes';
import type { Logged } from '../protocol/events';
import { mergeVersions, type Files } from '../versions/files';
import { changesOf, type CallChanges } from './history';

/** Only the calls that `steps` made a difference to. */
export async function remnantsAfter(
  files: Files,
  events: readonly Logged[],
  steps: readonly ChangedFile[],
  redo: boolean,
): Promise<Remnant[]> {
  const calls = changesOf(events);
  const remnants: Remnant[] = [];
  for (const { path, before, after } of steps) {
    // A change whose lines are gone went with an earlier one that is undone, or lost only some of them.
    let overwritten: Remnant['remains'] = redo ? 'all' : 'some';
    for (const { callId, files: changes, standing } of calls) {
      const change = standing.has(path) && changes.find((file) => file.path === path);
      if (!change) continue;
      const [was, is] = [await remainsIn(files, change, before), await remainsIn(files, change, after)];
      if (was === is) continue;
      remnants.push({ callId, path, remains: is ?? overwritten });
      if (is === 'none') overwritten = 'none';
    }
  }
  return remnants;
}

/** The changes of these calls from which single hunks are missing. */
export function withUndoneHunks(events: readonly Logged[], calls: readonly CallChanges[]): ChangedFile[] {
  const remnants = events.flatMap((event) => (event.type === 'files_restored' && event.remnants) || []);
  return calls.flatMap(({ callId, files }) =>
    files.filter(({ path }) => {
      const last = remnants.findLast((remnant) => remnant.callId === callId && remnant.path === path);
      return last && last.remains !== 'all';
    }),
  );
}

/** `undefined` when something else has taken the place of the change's lines. */
async function remainsIn(
  files: Files,
  { path, before, after }: ChangedFile,
  now: string | undefined,
): Promise<Remnant['remains'] | undefined> {
  if (now === after) return 'all';
  if (now === before) return 'none';
  if (!now || !before || !after || ![before, after, now].every((hash) => files.snapshots.has(hash))) return undefined;
  const redone = await mergeVersions(files, path, [before, after, now]);
  const undone = await mergeVersions(files, path, [after, before, now]);
  if (redone === now) return 'all';
  if (undone === now) return 'none';
  return redone && undone ? 'some' : undefined;
}
