// The hunks that the user has kept in files that still have open ones. A file's diff is made anew after a further edit
// or a reload, and without these it would offer them again, and Undo All would take them.
import path from 'node:path';
import * as z from 'zod';
import { newDraft, type Draft, type FileChange } from '../edits/draft';
import { stateFile } from '../store/files';
import { mergeText } from '../versions/merge';
import type { ContentStore } from '../versions/snapshots';
import type { CallChanges } from './history';

/** `before` and `kept` name snapshots of a draft's left side, without and with the kept hunks. Newest first. */
const Stored = z.array(
  z.object({ path: z.string(), calls: z.array(z.string()), before: z.string(), kept: z.string() }),
);

export interface KeptHunks {
  /** A draft in which what was kept earlier is decided. */
  draftOf(file: FileChange): Draft;
  save(file: FileChange, draft: Draft): void;
}

/** For a review of `calls`, in the conversation's `folder`. Throws a `StorageError`. */
export function keptHunks(snapshots: ContentStore, folder: string, calls: readonly CallChanges[]): KeptHunks {
  const store = stateFile(path.join(folder, 'kept.json'), 1, Stored);
  let records = store.read() ?? [];
  const idsOf = (file: FileChange): string[] =>
    calls.filter((call) => call.files.some((changed) => changed.path === file.path)).map((call) => call.callId);
  const covers = (file: FileChange, record: (typeof records)[number]): boolean =>
    record.path === file.path && record.calls.every((id) => idsOf(file).includes(id));
  return {
    draftOf(file) {
      const draft = newDraft(file);
      if (file.before === undefined || file.after === undefined) return draft;
      for (const { before, kept } of records.filter((record) => covers(file, record))) {
        if (!snapshots.has(before) || !snapshots.has(kept)) continue;
        const merge = mergeText(snapshots.get(before).toString(), snapshots.get(kept).toString(), draft.left);
        if (merge.kind === 'merged') draft.left = merge.text;
      }
      return draft;
    },
    save(file, { left, verdict }) {
      if (verdict) return;
      const base = newDraft(file).left;
      if (left === base) return;
      const [before, kept] = [snapshots.keep(Buffer.from(base)), snapshots.keep(Buffer.from(left))];
      if (records.some((record) => covers(file, record) && record.before === before && record.kept === kept)) return;
      const others = (store.read() ?? []).filter((record) => !covers(file, record));
      records = [{ path: file.path, calls: idsOf(file), before, kept }, ...others];
      store.write(records);
    },
  };
}
