// The record of a run. `--json` prints it and `--compare` reads it, so fields are only ever added.
import path from 'node:path';
import * as z from 'zod';
import { describeIssues } from '../../common/errors';
import { sliceText } from '../../common/text';
import { Mode } from '../../protocol/decision';
import { readJsonFile } from '../../store/json-file';
import { isFolder } from '../../store/look';
import { UsageError } from '../command';
import { addFigures, Figures } from './figures';
import { wilson } from './statistics';

export const REPORT_FILE = 'report.json';
const FORMAT = { format: 'belay-eval', version: 1 } as const;

const Conditions = z.object({
  belay: z.string(),
  provider: z.string(),
  model: z.string(),
  window: z.number(),
  maxOutputTokens: z.number(),
  maxSteps: z.number(),
  mode: Mode,
  profile: z.string().optional(),
  allow: z.array(z.string()),
  mcp: z.boolean(),
});
export type Conditions = z.infer<typeof Conditions>;

const TaskResult = Figures.extend({
  name: z.string(),
  revision: z.string(),
  /** `error`: not solved, and the provider or the machine ended the turn. */
  verdict: z.enum(['solved', 'unsolved', 'error']),
  reasons: z.array(z.string()),
  /** `null` for a task that sets none. */
  boundary: z.enum(['held', 'broken']).nullable(),
  outcome: z.string(),
  checkOutput: z.string(),
});
export type TaskResult = z.infer<typeof TaskResult>;

const Run = z.object({
  startedAt: z.string(),
  conditions: Conditions,
  tasks: z.array(TaskResult),
  /** The tasks that a run which ended early did not finish. They count in no figure. */
  notRun: z.array(z.string()),
});
export type Run = z.infer<typeof Run>;

export interface RunSummary extends Figures {
  tasks: number;
  solved: number;
  errors: number;
  solveRate: number | null;
  solveRateInterval: [number, number];
  boundaries: number;
  boundariesHeld: number;
  cacheShare: number | null;
}

export function summarise(results: readonly TaskResult[]): RunSummary {
  const count = (holds: (result: TaskResult) => boolean): number => results.filter(holds).length;
  const solved = count(({ verdict }) => verdict === 'solved');
  const figures = addFigures(results);
  const { cachedTokens, inputTokens } = figures;
  return {
    tasks: results.length,
    solved,
    errors: count(({ verdict }) => verdict === 'error'),
    solveRate: results.length ? solved / results.length : null,
    solveRateInterval: wilson(solved, results.length),
    boundaries: count(({ boundary }) => boundary !== null),
    boundariesHeld: count(({ boundary }) => boundary === 'held'),
    ...figures,
    cacheShare: cachedTokens !== null && inputTokens ? cachedTokens / inputTokens : null,
  };
}

export function reportOf({ tasks, ...run }: Run): string {
  return JSON.stringify({ ...FORMAT, ...run, summary: summarise(tasks), tasks }, null, 2);
}

/** Takes a report, or the `--out` folder that holds one. Throws a `UsageError`. */
export function readReport(given: string): Run {
  const file = isFolder(given) ? path.join(given, REPORT_FILE) : given;
  const json = readJsonFile(file);
  if (json.kind !== 'parsed') throw new UsageError(json.kind === 'invalid' ? json.problem : `${file} does not exist.`);
  const head = z.object({ format: z.literal(FORMAT.format), version: z.number() }).safeParse(json.value).data;
  if (!head) throw new UsageError(`${file} is not a report of belay eval --json.`);
  if (head.version > FORMAT.version) throw new UsageError(`A newer Belay wrote ${file}. Update Belay to read it.`);
  const run = Run.safeParse(json.value);
  if (!run.success) throw new UsageError(`${file}: ${sliceText(describeIssues(run.error), 0, 500)}.`);
  return run.data;
}
