// An errand is what a built-in slash command asks of the host, beside the prompt that it gives the model.
import * as z from 'zod';

/** A reviewed branch that is not the one checked out in this workspace folder. */
const OtherBranch = z.object({ folder: z.string(), branch: z.string(), commit: z.string().regex(/^[0-9a-f]{40,64}$/) });

/** It travels on a part of the user's message, so it begins with that message and a rewind takes it back. */
export const Errand = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal(['plan', 'go', 'init']) }),
  z.object({ kind: z.literal('review'), elsewhere: z.array(OtherBranch) }),
]);
export type Errand = z.infer<typeof Errand>;
export type ReviewErrand = Extract<Errand, { kind: 'review' }>;

export const Severity = z.enum(['high', 'medium', 'low']);
export type Severity = z.infer<typeof Severity>;

/** A fault that a review found. The host has checked that its file and line exist. */
export const Finding = z.object({
  id: z.string(),
  /** Real and absolute. `name` is how it is shown. */
  path: z.string(),
  name: z.string(),
  line: z.number(),
  /** A short hash of the line's text, to find the line again after the file has changed. */
  anchor: z.string(),
  severity: Severity,
  message: z.string(),
  /** Set when the line is in a branch that was not checked out. */
  at: OtherBranch.optional(),
});
export type Finding = z.infer<typeof Finding>;

export const errandEvents = [
  z.object({ type: z.literal('plan_dropped') }),
  z.object({ type: z.literal('findings_reported'), findings: z.array(Finding) }),
  z.object({ type: z.literal('finding_dismissed'), id: z.string() }),
] as const;

/** What holds a conversation to reading, for the panel. `drafted` is whether there is a plan to go on with. */
export type ErrandStatus = { kind: 'plan'; drafted: boolean } | { kind: 'review' };
