import { setMaxListeners } from 'node:events';
import { breathe, oneAtATime } from '../common/async';
import { lastEvent } from '../common/events';
import type { CallPart } from '../protocol/messages';
import type { Exposure } from '../protocol/policy';
import type { ToolResult } from '../protocol/results';
import { JointReview } from './joint-review';
import { onlyReads, runCall, type CallInput, type EndedCall } from './pipeline';
import { redactData, redactParts } from './redaction';
import type { Runtime } from './runtime';
import type { Subject } from './subject';

const MAX_PARALLEL = 8;

/**
 * Gives each call of a step exactly one result, in the order asked. Neighbouring reads run together, and any other
 * call runs alone. `restored` is the request that the first call was waiting on when the host ended. A caller that
 * takes a step one call at a time keeps its `joint` review.
 */
export async function runCalls(
  runtime: Runtime,
  calls: readonly CallPart[],
  signal: AbortSignal,
  { restored, joint = new JointReview(calls) }: Partial<Pick<CallInput, 'restored' | 'joint'>> = {},
): Promise<void> {
  const inTurn = oneAtATime();
  // Parallel calls can start more processes than the ten listeners at which Node warns of a leak.
  setMaxListeners(0, signal);
  const { hooks } = runtime;
  const after = async ({ scope, exposure, args }: Subject, result: ToolResult): Promise<ToolResult> =>
    hooks?.afterCall({ callId: scope.callId, tool: exposure.tool, args }, result) ?? result;
  // The hooks after an edit wait for the edits that follow it, whose text a formatter would otherwise change under them.
  const edits: [Subject, ToolResult][] = [];
  const afterEdits = async (): Promise<void> => {
    for (const edit of edits.splice(0)) await after(...edit);
  };
  for (let next = 0; next < calls.length;) {
    // Asked anew for each batch: the user may have changed the mode while an earlier one ran.
    const exposures = await runtime.exposures({ names: calls.slice(next).map(({ name }) => name), signal });
    const batch = calls.slice(next, next + batchSize(calls.slice(next, next + MAX_PARALLEL), exposures));
    next += batch.length;
    const editing = exposures.some(({ tool }) => tool.id === batch[0]?.name && tool.joining);
    if (!editing && !joint.underWay) await afterEdits();
    const runs = batch.map((call) => ({
      call,
      ended: runCall({ runtime, call, exposures, signal, inTurn, restored, joint }),
    }));
    // Handles every rejection now; the loop below throws the first, and only once nothing is still running.
    const settled = Promise.allSettled(runs.map(({ ended }) => ended));
    try {
      for (const { call, ended } of runs) {
        const { result, ms, ran } = await ended;
        if (hooks && ran && editing) edits.push([ran, result]);
        await logResult(runtime, call, { result: hooks && ran && !editing ? await after(ran, result) : result, ms });
      }
    } finally {
      await settled;
    }
  }
  await afterEdits();
}

function batchSize(calls: readonly CallPart[], exposures: readonly Exposure[]): number {
  const barrier = calls.findIndex((call) => !onlyReads(call, exposures));
  return barrier < 0 ? calls.length : Math.max(barrier, 1);
}

async function logResult(runtime: Runtime, call: CallPart, { result, ms }: EndedCall): Promise<void> {
  const { redactor, context, scope } = runtime;
  await breathe();
  await redactor.refresh();
  const redacted = {
    ...result,
    ...redactParts(redactor, result.parts, result.redactions),
    facts: redactData(redactor, result.facts),
  };
  await breathe();
  const window = lastEvent(scope.journal.events, 'step_started')?.window ?? Infinity;
  scope.journal.append({
    type: 'call_finished',
    callId: call.id,
    result: await context.admit(call, redacted, window),
    ms,
  });
}
