// What the model can keep beside its history: working memory, a goal tree and a report. All of it is redacted text.
import * as z from 'zod';

export const MemoryKind = z.enum(['fact', 'decision', 'result']);
export const MemoryScope = z.enum(['conversation', 'workspace']);
export type MemoryScope = z.infer<typeof MemoryScope>;

/** `id` is `m` and a number in a conversation, `w` and a number in the workspace. None is used twice. */
export const MemoryEntry = z.object({ id: z.string(), kind: MemoryKind, text: z.string() });
export type MemoryEntry = z.infer<typeof MemoryEntry>;

/** Trees are flat lists, in which siblings stand in their order. */
const TreeNode = z.object({ id: z.string(), parent: z.string().optional() });
export type TreeNode = z.infer<typeof TreeNode>;

export const GoalStatus = z.enum(['open', 'active', 'done', 'dropped']);
export const Goal = TreeNode.extend({ title: z.string(), status: GoalStatus });
export type Goal = z.infer<typeof Goal>;

const caption = z.string().optional();

/** `path` is as `displayPath` gives it. `heading`, `text` and `caption` are Markdown; a table's cells are not. */
export const Block = z.discriminatedUnion('type', [
  TreeNode.extend({ type: z.literal('section'), heading: z.string() }),
  TreeNode.extend({ type: z.literal('text'), text: z.string() }),
  TreeNode.extend({
    type: z.literal('table'),
    columns: z.array(z.string()),
    rows: z.array(z.array(z.string())),
    caption,
  }),
  TreeNode.extend({ type: z.literal(['chart', 'image']), path: z.string(), caption }),
  /** Lines count from 1, inclusive. `hash` is of those lines when they were cited, if they could be read then. */
  TreeNode.extend({
    type: z.literal('code'),
    path: z.string(),
    from: z.number(),
    to: z.number(),
    hash: z.string().optional(),
    caption,
  }),
]);
export type Block = z.infer<typeof Block>;

export interface Report {
  title?: string;
  blocks: readonly Block[];
}

export interface Reference {
  /** The id of the block that refers. */
  block: string;
  to: string;
  /** Why it does not resolve. */
  problem?: string;
}

/** A reason why the report cannot be finalised. */
export type Fault =
  | { kind: 'empty' }
  | { kind: 'goal'; branch: string[]; title: string }
  | { kind: 'heading'; heading: string; blocks: string[] }
  | { kind: 'caption' | 'unclosed'; block: string }
  | ({ kind: 'reference' } & Reference);

/** `removed` go first, with all that is under them. Then each of `set` is added or replaced, whole. */
export interface TreeChange<Node> {
  set: { node: Node; before?: string }[];
  removed: string[];
}

const [before, removed] = [z.string().optional(), z.array(z.string())];

export const stateEvents = [
  /** Of the conversation's memory. Without `entry`, a deletion. A rewind does not take back what the user did. */
  z.object({
    type: z.literal('memory_changed'),
    id: z.string(),
    entry: MemoryEntry.optional(),
    by: z.enum(['model', 'user']),
  }),
  z.object({ type: z.literal('goals_changed'), set: z.array(z.object({ node: Goal, before })), removed }),
  /** `title` is the report's from here on. */
  z.object({
    type: z.literal('report_changed'),
    title: z.string().optional(),
    set: z.array(z.object({ node: Block, before })),
    removed,
  }),
] as const;

/** Its calls lose their body on the way into the model's history. */
export const EDIT_REPORT = 'edit_report';
