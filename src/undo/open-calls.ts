// While a command runs, a note in its conversation's folder says what the files were, so that a crash or a reload
// does not cost the way back. The note is small: it names a full list that was written once, and what differs from it.
import { readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import type { Journal } from '../protocol/journal';
import { stateFile, type StateFile } from '../store/files';
import { savedVersionIfAny, type Files } from '../versions/files';
import { Baseline, baselineFile, readCache } from '../versions/quota';
import { stampOf, statOf } from '../workspace/file-state';
import { changeOf } from './origin';
import { record } from './record';
import type { Difference } from './tree';

const PREFIX = 'open-call.';
const OpenCall = z.object({ callId: z.string(), list: z.string(), changed: Baseline, removed: z.array(z.string()) });

export function noteFile(file: string): StateFile<z.infer<typeof OpenCall>> {
  return stateFile(file, 1, OpenCall);
}

export function notePath(journal: Journal, name: string): string {
  return path.join(journal.folder, `${PREFIX}${name}.json`);
}

/** Logs what calls that never ended may have changed. Throws a `StorageError` while another process runs them. */
export function recoverOpenCalls(files: Files, journal: Journal, running: ReadonlySet<string> = new Set()): void {
  const notes = readdirSync(journal.folder)
    .filter((name) => name.startsWith(PREFIX) && name.endsWith('.json'))
    .map((name) => path.join(journal.folder, name))
    .filter((file) => !running.has(file));
  if (!notes.length) return;
  const release = journal.hold();
  try {
    for (const file of notes) {
      const note = readCache(noteFile(file));
      if (!note) continue;
      const { callId } = note;
      const list = readCache(baselineFile(note.list));
      const before = new Map([...(list ?? []), ...note.changed].map((entry) => [entry[0], entry]));
      for (const gone of note.removed) before.delete(gone);
      const gaps = [{ name: list ? 'new files' : 'some changes', reason: 'Belay ended while the call ran' }];
      if (!journal.events.some((event) => event.type === 'files_changed' && event.callId === callId)) {
        record(
          files,
          { journal, callId },
          { files: changesSince(files, [...before.values()]), folders: [], uncovered: [] },
          { gaps },
        );
      }
      rmSync(file, { force: true });
    }
  } finally {
    release();
  }
}

/** Anyone may have changed the files since the crash, so nothing here is certain. */
function changesSince(files: Files, before: Baseline): Difference['files'] {
  return before.flatMap(([target, stamp, hash, mode]) => {
    const now = hasStamp(target, stamp) ? undefined : savedVersionIfAny(files, target);
    if (!now || (now.hash === hash && now.mode === mode)) return [];
    return { ...changeOf(target, { hash, mode }, now), uncertain: 'Belay ended while the call ran' };
  });
}

function hasStamp(target: string, stamp: string): boolean {
  try {
    const stats = statOf(target);
    return stats !== undefined && stampOf(stats) === stamp;
  } catch {
    return false;
  }
}
