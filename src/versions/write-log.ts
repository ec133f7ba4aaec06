// What Belay's processes are writing to the user's files, and what they wrote lately. It is shared by all workspaces,
// since one workspace can lie inside another. A checkpoint reads it, so as not to blame its command for these changes.
import { rmSync } from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { StorageError } from '../common/errors';
import { namesIn, readCache, stateFile, type StateFile } from '../store/files';
import { isAlive, isClaimed, newMark } from '../store/lock';
import { Write } from './put';
import { Change } from './version';

/** Once there are a quarter more records than this, the oldest go. */
const KEPT_RECORDS = 2000;

/** Stored before the first byte changes, and removed once the writes are logged or taken back. */
const WritePlan = z.object({
  /** Also names the process that writes. */
  id: z.string(),
  roots: z.array(z.object({ name: z.string(), path: z.string() })),
  /** The folder of the conversation that writes. */
  conversation: z.string(),
  kind: z.enum(['edit', 'undo', 'apply']),
  writes: z.array(Write),
});
export type WritePlan = z.infer<typeof WritePlan>;

/** A `shared` change was made while several commands ran, and may be any one's. */
const RecordedChange = Change.extend({ shared: z.boolean().optional() });
export type RecordedChange = z.infer<typeof RecordedChange>;

const WriteRecord = z.object({ id: z.string(), changes: z.array(RecordedChange) });

export function writesFolder(home: string): string {
  return path.join(home, 'writes');
}

export function planPath(home: string, id: string): string {
  return path.join(writesFolder(home), `${id}.json`);
}

export function progressPath(home: string, id: string): string {
  return path.join(writesFolder(home), `${id}.progress`);
}

export function planFile(file: string): StateFile<WritePlan> {
  return stateFile(file, 1, WritePlan);
}

/** The plans of writes that are under way, or that a crash cut short. */
export function openPlans(home: string): WritePlan[] {
  return namesIn(writesFolder(home))
    .filter((name) => name.endsWith('.json'))
    .flatMap((name) => readCache(planFile(path.join(writesFolder(home), name))) ?? []);
}

let count = 0;

/** Without the record, another run's checkpoint may list these changes too. That is no reason to fail the write. */
export function recordWrites(home: string, changes: RecordedChange[], id = newMark()): void {
  if (!changes.length) return;
  const folder = path.join(writesFolder(home), 'done');
  const name = `${Date.now()}-${String(++count).padStart(9, '0')}-${id}.json`;
  try {
    stateFile(path.join(folder, name), 1, WriteRecord).write({ id, changes });
  } catch (error) {
    if (!(error instanceof StorageError)) throw error;
  }
  const names = namesIn(folder);
  if (names.length < KEPT_RECORDS * 1.25) return;
  for (const old of names.sort().slice(0, -KEPT_RECORDS)) rmSync(path.join(folder, old), { force: true });
}

/** The changes that were recorded from the time `since` on, oldest first, and last those that are under way. */
export function writesSince(home: string, since: number): (RecordedChange & { at: number })[] {
  // Plans are read first: a write is recorded before its plan is removed, so none can slip between the two.
  const plans = openPlans(home).filter(({ id }) => isAlive(id, planPath(home, id)) && isClaimed(writesFolder(home)));
  const folder = path.join(writesFolder(home), 'done');
  const records = namesIn(folder)
    .filter((name) => name.endsWith('.json') && parseInt(name, 10) >= since)
    .sort()
    .flatMap((name) => {
      const record = readCache(stateFile(path.join(folder, name), 1, WriteRecord));
      return record ? { ...record, at: parseInt(name, 10) } : [];
    });
  const underWay = plans.filter((plan) => !records.some(({ id }) => id === plan.id));
  return [
    ...records.flatMap(({ changes, at }) => changes.map((change) => ({ ...change, at }))),
    ...underWay.flatMap(({ writes }) =>
      writes.map(({ path: file, from, to }) => ({ path: file, from, to, at: Infinity })),
    ),
  ];
}
