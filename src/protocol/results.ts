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
    /** For a PDF or an image: what `from`, `to` and `lines` count instead. `hash` is then that of the bytes. */
    unit: z.enum(['page', 'part']).optional(),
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
    /** A folder outside the workspace that the command could not change, and that the user can allow. */
    folder: z.string().optional(),
  }),
]);
export type Facts = z.infer<typeof Facts>;

/**
 * What a result's text is, which decides what a digest of it keeps:
 * - `document`: source code, Markdown or other prose. Its start, signatures and headings stay.
 * - `json` and `table` (CSV or TSV): the shape, the row count and a sample.
 * - `matches`: lines of `path:line:text`. Each file's first match.
 * - `log`: the output of a build or a test run. Failures and totals.
 */
export const Format = z.enum(['document', 'json', 'table', 'matches', 'log']);
export type Format = z.infer<typeof Format>;

/** The one result shape of local, shell and MCP tools. `error` is a stable snake_case code, absent on success. */
export const ToolResult = z.object({
  parts: z.array(ContentPart),
  error: z.string().optional(),
  facts: Facts.optional(),
  /** Needed only where `facts` do not imply it. A text of no known format keeps its start and its end. */
  format: Format.optional(),
  /** The job whose end this result tells, so that no notice need repeat it. */
  endedJob: z.number().optional(),
  /** How many secrets or fields each rule masked. */
  redactions: z.record(z.string(), z.number()).optional(),
});
export type ToolResult = z.infer<typeof ToolResult>;
