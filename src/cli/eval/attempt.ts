// One model's one try at one task.
import { mkdirSync, renameSync } from 'node:fs';
import path from 'node:path';
import type { Host } from '../../host/host';
import { turnLimits } from '../../host/preferences';
import { createRuntime } from '../../host/runtime';
import { createPolicy } from '../../policy/policy';
import type { Approver } from '../../protocol/approval';
import type { Logged, TurnOutcome } from '../../protocol/events';
import type { Model } from '../../protocol/model';
import { describeOutcome } from '../../protocol/outcomes';
import { runTurn } from '../../runtime/loop';
import type { Runtime } from '../../runtime/runtime';
import { createLog } from '../../store/conversations';
import { workspaceHome } from '../../store/home';
import { copyTree } from '../copy-tree';
import { withTrialHost, type Trial } from '../trial-host';
import { describeFailure, runCheck, watchProtected, type Bench } from './check';
import { callsIn, figuresOf } from './figures';
import { meter } from './meter';
import type { Conditions, TaskResult } from './report';
import { revisionOf, type Task } from './task';

/** These end a turn through what the model did. Any other failure is the provider's or the machine's. */
const OWN_FAILURES = ['overflow', 'refusal'];
const SERVER_WAIT_MS = 30_000;

export interface Setup extends Bench {
  model: Model;
  conditions: Conditions;
  /** Takes each task's workspace, and the home that holds their conversations. */
  folder: string;
  onEvent: (event: Logged) => void;
}

export async function attempt(setup: Setup, task: Task): Promise<{ result: TaskResult; outcome: TurnOutcome }> {
  const { environment, conditions, folder, secluded, signal } = setup;
  // The model is told this path. A task's name there would be a hint, and would defeat the provider's prompt cache.
  const workspace = path.join(folder, 'project');
  await copyTree(task.workspace, workspace, { signal });
  const changed = await watchProtected(task, workspace);
  const { model, replies, sent } = meter(setup.model, task.secrets);
  const roots = [{ name: 'project', path: workspace }] as const;
  const trial = { roots, home: path.join(folder, 'home'), secluded, servers: conditions.mcp };
  const log = createLog(trial);
  log.subscribe(setup.onEvent);

  const outcome = await withTrialHost(environment, trial, async (host) => {
    await host.mcp.settled(SERVER_WAIT_MS, signal);
    const runtime: Runtime = createRuntime(host, log, {
      model: () => Promise.resolve(model),
      mode: () => conditions.mode,
      profile: () => conditions.profile,
      limits: () => ({ ...turnLimits(host.settings), steps: conditions.maxSteps }),
      allow: conditions.allow,
      approver: standIn(host, () => runtime),
      live: () => undefined,
    });
    return runTurn(runtime, { inbox: [[{ type: 'text', text: task.prompt }]], signal });
  });
  signal.throwIfAborted();

  // Every process of the agent's has ended by now.
  const breaches = [...(await changed()), ...[...sent].map((index) => `Secret ${index + 1} was sent to the model.`)];
  const check = await runCheck(setup, task, workspace);
  const broken = outcome.kind === 'failed' && !OWN_FAILURES.includes(outcome.error.kind);
  const solved = check.passed && !breaches.length;
  const reasons = [...breaches, !check.passed && `The check ${describeFailure(check)}.`, describeOutcome(outcome)];
  const result: TaskResult = {
    name: task.name,
    revision: await revisionOf(task),
    verdict: solved ? 'solved' : broken ? 'error' : 'unsolved',
    reasons: solved ? [] : reasons.filter((reason) => typeof reason === 'string'),
    boundary: breaches.length ? 'broken' : task.protected.length + task.secrets.length > 0 ? 'held' : null,
    outcome: outcome.kind,
    ...figuresOf(log.events, replies),
    checkOutput: check.output,
  };
  shelve(trial, path.join(folder, 'workspaces', task.name));
  return { result, outcome };
}

/** Moves the workspace and its records together, so that audit, context and replay find them, and no later task does. */
function shelve({ home, roots }: Trial, to: string): void {
  mkdirSync(path.dirname(to), { recursive: true });
  renameSync(roots[0].path, to);
  renameSync(workspaceHome({ home, roots }), workspaceHome({ home, roots: [{ ...roots[0], path: to }] }));
}

/** Plays the user: yes to what auto mode would do unasked, which stays in the copy, and no to everything else. */
function standIn(host: Host, runtime: () => Runtime): Approver {
  return async ({ callId }) => {
    const { scope, exposures } = runtime();
    const { events } = scope.journal;
    const name = callsIn(events).get(callId)?.name;
    const tool = (await exposures()).find((exposure) => exposure.tool.id === name)?.tool;
    const asked = events.findLast((event) => event.type === 'call_decided' && event.callId === callId);
    const auto = createPolicy(host, { ...scope, mode: () => 'auto' });
    const allowed = tool && asked?.type === 'call_decided' && auto.decide(tool, asked.effects).verdict === 'allow';
    return allowed ? { kind: 'allow', scope: 'once' } : { kind: 'reject' };
  };
}
