import * as z from 'zod';

/** From mildest to strictest. */
export const CommandClass = z.enum(['read', 'build', 'write', 'unknown', 'network', 'destructive', 'forbidden']);
export type CommandClass = z.infer<typeof CommandClass>;

export const CommandRisk = z.object({
  class: CommandClass,
  reason: z.string(),
  /** Each simple command in the text, with its own class. */
  parts: z.array(z.object({ words: z.array(z.string()), class: CommandClass })),
  /** The text itself runs a git subcommand that writes to the repository. */
  writesGit: z.boolean(),
  /** A hash of the workspace scripts that the text runs: a remembered grant holds only while it is the same. */
  scripts: z.string().optional(),
});
export type CommandRisk = z.infer<typeof CommandRisk>;

export interface Classifier {
  /** Runs nothing. Never throws: what it cannot understand is `unknown`. */
  classify(command: string, cwd: string): Promise<CommandRisk>;
}
