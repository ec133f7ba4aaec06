import path from 'node:path';
import * as z from 'zod';
import type { Blobs } from '../protocol/journal';
import { stateFile } from '../store/files';
import type { Draft } from './draft';

/** `left` and `right` name snapshots. */
const Stored = z.object({
  requestId: z.string(),
  drafts: z.array(
    z.object({
      left: z.string(),
      right: z.string(),
      verdict: z.enum(['accepted', 'rejected']).optional(),
      reasons: z.array(z.object({ hunk: z.number().optional(), text: z.string() })),
    }),
  ),
});

export interface DraftStore {
  /** `undefined` when nothing was decided or edited yet. Throws a `StorageError`. */
  read(): Draft[] | undefined;
  write(drafts: readonly Draft[]): void;
}

/** The state of the one review that a conversation can be waiting on, kept in the conversation's `folder`. */
export function draftStore(folder: string, requestId: string, snapshots: Blobs): DraftStore {
  const file = stateFile(path.join(folder, 'review.json'), 1, Stored);
  return {
    read() {
      const stored = file.read();
      const text = (hash: string): string => snapshots.get(hash).toString();
      if (stored?.requestId !== requestId) return undefined;
      return stored.drafts.map((draft) => ({ ...draft, left: text(draft.left), right: text(draft.right) }));
    },
    write(drafts) {
      const stored = drafts.map((draft) => ({
        ...draft,
        left: snapshots.put(draft.left),
        right: snapshots.put(draft.right),
      }));
      file.write({ requestId, drafts: stored });
    },
  };
}
