import * as z from 'zod';

/** `before` and `after` name snapshots; one is absent where the file did not exist. */
export const ChangedFile = z.object({
  path: z.string(),
  /** The path as shown to people. */
  name: z.string(),
  before: z.string().optional(),
  after: z.string().optional(),
});
export type ChangedFile = z.infer<typeof ChangedFile>;

export const changeEvents = [
  z.object({ type: z.literal('files_changed'), callId: z.string(), files: z.array(ChangedFile) }),
  /** The changes of `calls` were undone, or with `redo`, brought back. */
  z.object({
    type: z.literal('files_restored'),
    calls: z.array(z.string()),
    redo: z.boolean(),
    files: z.array(ChangedFile),
  }),
] as const;
