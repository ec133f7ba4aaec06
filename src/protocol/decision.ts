import * as z from 'zod';

export const Mode = z.enum(['read-only', 'review', 'auto']);
export type Mode = z.infer<typeof Mode>;

export const Decision = z.object({
  verdict: z.enum(['allow', 'ask', 'deny']),
  /** Which rule decided, for the audit trail. */
  rule: z.string(),
  /** A sentence for the user and, on a denial, for the model. */
  reason: z.string(),
  /** What a remembered answer would cover. Absent when an answer cannot be remembered. */
  pattern: z.string().optional(),
});
export type Decision = z.infer<typeof Decision>;

/** How many secrets each rule masked. */
export type Redactions = Record<string, number>;

export const policyEvents = [
  /** The user allowed `pattern` for the rest of this conversation. */
  z.object({ type: z.literal('granted'), pattern: z.string() }),
] as const;
