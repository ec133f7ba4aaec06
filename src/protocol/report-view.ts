// The messages between the context report's tab and the extension host.
import * as z from 'zod';
import type { Finding, ContextReport, StepMark } from './report';
import { ContextEdit } from './shaping';

export interface ShownPin {
  id: string;
  label: string;
  /** The paths that it makes read-only, or with `hard` false, could. */
  paths: string[];
  hard: boolean;
}

/** What the user can change in the context as it is now. Results and shrinks are named by the numbers of their events. */
export interface Editable {
  droppable: number[];
  /** By the user, who can take that back. */
  dropped: number[];
  /** The prose of the summary, and the shrink that wrote it. */
  summary?: { shrink: number; text: string };
  /** The latest that has not been undone, with the request's tokens before and after it. */
  shrink?: { seq: number; step: number; before: number; after: number };
}

export interface ReportState {
  report?: ContextReport;
  steps: StepMark[];
  /** Absent in a delegate's report, where nothing can be pinned. */
  pins?: ShownPin[];
  /** Absent in a delegate's report too. */
  editable?: Editable;
  /** The report moves on with each new step. */
  following: boolean;
  /** When the user opened the report for its costs. Each new value unfolds their list. */
  costsAskedAt?: number;
  /** Why there is no report. */
  problem?: string;
}

/** `original` is absent when it is what was sent. Both are cut when long. */
export interface Detail {
  id: string;
  sent: string;
  original?: string;
}

export type ToReport =
  | { type: 'state'; state: ReportState }
  | { type: 'found'; query: string; finding: Finding }
  | { type: 'detail'; detail: Detail };

export const FromReport = z.discriminatedUnion('type', [
  z.object({ type: z.literal('ready') }),
  /** Without `step`, the latest from now on. */
  z.object({ type: z.literal('step'), step: z.number().optional() }),
  z.object({ type: z.literal('find'), query: z.string() }),
  z.object({ type: z.literal('detail'), id: z.string() }),
  z.object({ type: z.literal('openRequest') }),
  z.object({ type: z.literal('edit'), edit: ContextEdit }),
  z.object({ type: z.literal('pinItem'), id: z.string() }),
  z.object({ type: z.literal('pinRule') }),
  z.object({ type: z.literal('pinFile') }),
  z.object({ type: z.literal('unpin'), id: z.string() }),
  z.object({ type: z.literal('harden'), id: z.string(), hard: z.boolean(), choose: z.boolean().optional() }),
]);
export type FromReport = z.infer<typeof FromReport>;
