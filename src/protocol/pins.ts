import * as z from 'zod';

/** A path that the user's pin has made read-only. `path` is real and absolute; `pin` is the text to cite. */
export interface Guard {
  path: string;
  pin: string;
}

export const contextEvents = [
  z.object({ type: z.literal('pinned'), id: z.string(), text: z.string() }),
  z.object({ type: z.literal('unpinned'), id: z.string() }),
] as const;
