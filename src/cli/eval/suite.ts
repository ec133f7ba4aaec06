// Runs the tasks one after another, with progress on standard error.
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { messageOf } from '../../common/errors';
import type { Logged } from '../../protocol/events';
import { plain } from '../terminal';
import { attemptTask, type EvalSetup } from './attempt';
import { flawOf, type Bench } from './check';
import { verdictOf } from './render';
import { REPORT_FILE, reportOf, type Run } from './report';
import type { Task } from './task';

/** `problem` is why the run ended early. What had been finished by then is in `run`. */
export async function runSuite(
  setup: Omit<EvalSetup, 'onEvent'>,
  tasks: Task[],
): Promise<{ run: Run; problem?: string }> {
  const notRun = tasks.map(({ name }) => name);
  const run: Run = { startedAt: new Date().toISOString(), conditions: setup.conditions, tasks: [], notRun };
  try {
    for (const [index, task] of tasks.entries()) {
      progress(`[${index + 1}/${tasks.length}] ${task.name}`);
      const { result, outcome } = await attemptTask({ ...setup, onEvent: showEvent }, task);
      // The remaining tasks would all fail in the same way.
      if (outcome.kind === 'failed') {
        const silent = result.verdict === 'error' && ![...run.tasks, result].some(({ steps }) => steps > 0);
        if (silent || ['auth', 'billing'].includes(outcome.error.kind)) return { run, problem: outcome.error.message };
      }
      run.tasks.push(result);
      notRun.shift();
      writeFileSync(path.join(setup.folder, REPORT_FILE), `${reportOf(run)}\n`);
      progress(`  ${[`${verdictOf(result)} after ${result.seconds} s.`, ...result.reasons].join(' ')}`);
    }
    return { run };
  } catch (error) {
    return { run, problem: setup.signal.aborted ? 'Stopped.' : messageOf(error) };
  }
}

export interface Verified {
  name: string;
  hasSolution: boolean;
  flaw: string | null;
}

export async function verifySuite(bench: Bench, tasks: Task[], solutions: boolean): Promise<Verified[]> {
  const verified: Verified[] = [];
  progress(`Trying each check on its untouched workspace${solutions ? ' and its solution' : ''}.`);
  for (const task of tasks) {
    if (process.stderr.isTTY) process.stderr.write(`${verified.length + 1} of ${tasks.length}\r`);
    const flaw = await flawOf(bench, task, solutions ? task.solution : undefined);
    verified.push({ name: task.name, hasSolution: task.solution !== undefined, flaw: flaw ?? null });
  }
  if (process.stderr.isTTY) process.stderr.clearLine(0);
  return verified;
}

function showEvent(event: Logged): void {
  if (event.type === 'step_started') progress(`  step ${event.step}`);
  else if (event.type === 'call_decided') progress(`    ${event.title}`);
  else if (event.type === 'call_finished' && event.result.error) progress(`    error: ${event.result.error}`);
  else if (event.type === 'step_retried') progress(`    ${event.error.message} Trying again.`);
}

function progress(line: string): void {
  process.stderr.write(`${plain(line)}\n`);
}
