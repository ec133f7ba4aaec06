// What a log says of a turn that never ended, and how such a turn is closed without running anything.
import { callsOf } from '../common/messages';
import { failure } from '../common/results';
import type { ApprovalRequest } from '../protocol/approval';
import type { Logged } from '../protocol/events';
import type { Journal } from '../protocol/journal';
import type { CallPart } from '../protocol/messages';
import type { ToolResult } from '../protocol/results';

interface OpenCall {
  call: CallPart;
  started: boolean;
  request?: ApprovalRequest;
}

/** The calls that are left of a step, the first of which waits for an answer to `request`. */
export interface Waiting {
  calls: CallPart[];
  request: ApprovalRequest;
}

export function hasOpenTurn(events: readonly Logged[]): boolean {
  return events.findLast(({ type }) => type === 'turn_started' || type === 'turn_ended')?.type === 'turn_started';
}

/** Set only when the turn can go on without running anything a second time. */
export function waitingCalls(events: readonly Logged[]): Waiting | undefined {
  const open = hasOpenTurn(events) ? openCalls(events) : [];
  const request = open[0]?.request;
  return request && !open.some(({ started }) => started) ? { calls: open.map(({ call }) => call), request } : undefined;
}

export function closeOpenTurn(journal: Journal): void {
  if (!hasOpenTurn(journal.events)) return;
  closeOpenCalls(journal, 'Belay ended');
  journal.append({ type: 'turn_ended', outcome: { kind: 'interrupted', crashed: true } });
}

/** Logs a result for each call that has none: either that it never started, or that its outcome is unknown. */
export function closeOpenCalls(journal: Journal, cause: string): void {
  for (const { call, started } of openCalls(journal.events)) {
    const result = started
      ? failure(
          'outcome_unknown',
          `This call had started when ${cause}. It may have had all, some or none of its effects.`,
        )
      : notStarted(cause);
    journal.append({ type: 'call_finished', callId: call.id, result, ms: 0 });
  }
}

export function notStarted(cause: string): ToolResult {
  return failure('not_started', `This call had not started when ${cause}. It had no effect.`);
}

function openCalls(events: readonly Logged[]): OpenCall[] {
  const index = events.findLastIndex(({ type }) => type === 'assistant_message');
  const reply = events[index];
  if (reply?.type !== 'assistant_message') return [];
  const open = new Map<string, OpenCall>(callsOf(reply.message).map((call) => [call.id, { call, started: false }]));
  // The first of the calls that were one review may write lines of the others, so they start together.
  const together = new Map<string, string[] | undefined>();
  const update = (callId: string, change: Partial<OpenCall>): void =>
    void Object.assign(open.get(callId) ?? {}, change);
  for (const event of events.slice(index + 1)) {
    if (event.type === 'approval_requested') {
      update(event.request.callId, { request: event.request });
      together.set(event.request.callId, event.request.calls);
    } else if (event.type === 'approval_answered') update(event.callId, { request: undefined });
    else if (event.type === 'call_started')
      for (const id of together.get(event.callId) ?? [event.callId]) update(id, { started: true });
    else if (event.type === 'call_finished') open.delete(event.callId);
  }
  return [...open.values()];
}
