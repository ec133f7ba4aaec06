// What the host itself saw of each build command, and whether that still holds for the files as they are.
import * as z from 'zod';

const Recorded = z.object({
  type: z.literal('receipt'),
  callId: z.string(),
  command: z.string(),
  sandboxed: z.boolean(),
  /** Absent when the command was ended. */
  exitCode: z.number().optional(),
  /** The exit code may be another command's, as in `npm test | tail`. */
  masked: z.boolean().optional(),
  /** The fingerprint of the files as the command left them. Absent when something else changed them while it ran. */
  files: z.string().optional(),
  /** The fingerprint of the user's own files, when the command saw staged ones. */
  base: z.string().optional(),
});

export const receiptEvents = [
  Recorded,
  /** Of the latest receipts of each command, these are stale now and the others are not. */
  z.object({ type: z.literal('receipts_judged'), stale: z.array(z.number()) }),
  /** The user runs a receipt's command again. It is a call that no model made. */
  z.object({ type: z.literal('rerun'), callId: z.string(), command: z.string() }),
] as const;

export interface Receipt extends Omit<z.infer<typeof Recorded>, 'type'> {
  seq: number;
  stale: boolean;
  /** The command has been run again since. */
  superseded?: boolean;
}

export type ReceiptResult = 'passed' | 'failed' | 'inconclusive' | 'unfinished';
