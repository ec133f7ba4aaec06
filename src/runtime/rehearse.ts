// Where the user would be asked about a call that can be rehearsed, they are asked about its changes instead.
import type { PreparedCall } from '../protocol/tool';
import { decide, decideAnew, logDecision } from './authorize';
import type { Subject } from './subject';

/** The call to decide on: what the rehearsal would apply, or else `prepared` itself. */
export async function rehearsed(subject: Subject, prepared: PreparedCall): Promise<PreparedCall> {
  const { runtime, scope } = subject;
  const { rehearsal } = prepared;
  if (!rehearsal || decide(subject, prepared.effects).verdict !== 'ask') return prepared;
  if (!(await rehearsal.possible())) return prepared;
  await runtime.redactor.refresh();
  // A rule or a hook that asks about the command binds its rehearsal too, and is asked before anything runs.
  const decision = await decideAnew(subject, rehearsal.effects);
  if (decision.verdict !== 'allow') return prepared;
  scope.signal.throwIfAborted();
  logDecision(subject, { ...prepared, effects: rehearsal.effects }, decision);
  return (await rehearsal.run((text) => runtime.live({ type: 'output', callId: scope.callId, text }))) ?? prepared;
}
