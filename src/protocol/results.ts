import * as z from 'zod';
import { CommandClass } from './command';
import { ContentPart } from './messages';

/** What a result is about, for the host's own use. The model sees only the parts. Paths are real and absolute. */
export const Facts = z.discriminatedUnion('kind', [
  /** Lines count from 1, inclusive. `hash` is the SHA-256 of the file's whole text. */
  z.object({
    kind: z.literal('read'),
    path: z.string(),
    from: z.number(),
    to: z.number(),
    lines: z.number(),
    hash: z.string(),
  }),
  z.object({ kind: z.literal('search'), matches: z.number() }),
  /** `hash` is as for a read, and absent when the file is gone. */
  z.object({ kind: z.literal('edit'), files: z.array(z.object({ path: z.string(), hash: z.string().optional() })) }),
  /** `exitCode` is absent while a job runs on, and when it was ended. `sandbox` names the profile, or `none`. */
  z.object({
    kind: z.literal('command'),
    command: z.string(),
    class: CommandClass,
    exitCode: z.number().optional(),
    sandbox: z.string(),
  }),
]);
export type Facts = z.infer<typeof Facts>;

/** The one result shape of local, shell and MCP tools. `error` is a stable snake_case code, absent on success. */
export const ToolResult = z.object({
  parts: z.array(ContentPart),
  error: z.string().optional(),
  facts: Facts.optional(),
  /** How many secrets or fields each rule masked. */
  redactions: z.record(z.string(), z.number()).optional(),
});
export type ToolResult = z.infer<typeof ToolResult>;
