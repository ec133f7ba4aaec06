import * as z from 'zod';
import { callsOf } from '../../common/messages';
import type { Logged } from '../../protocol/events';
import type { CallPart } from '../../protocol/messages';
import type { Reply } from '../../protocol/model';

const EDIT_TOOLS = ['edit_file', 'write_file', 'apply_patch'];
/** An edit that was not allowed, or never started, says nothing of how well it was written. */
const NOT_TRIED = ['denied', 'rejected', 'not_permitted', 'not_started'];

const Count = z.number().nonnegative();
/** `null` where the provider does not tell, or the price is unknown. */
const Told = Count.nullable();

export const Figures = z.object({
  steps: Count,
  calls: Count,
  inputTokens: Told,
  outputTokens: Told,
  cachedTokens: Told,
  costUsd: Told,
  edits: Count,
  failedEdits: Count,
  approvals: Count,
  approvalsRefused: Count,
  seconds: Count,
});
export type Figures = z.infer<typeof Figures>;

/** `logs` are the conversation's events, then those of each delegate. */
export function figuresOf(logs: readonly (readonly Logged[])[], replies: readonly Reply[]): Figures {
  const [own = []] = logs;
  const events = logs.flat();
  const edits = logs.flatMap(editsIn);
  const answers = events.filter((event) => event.type === 'approval_answered');
  const cached = replies.map(({ usage }) => usage?.cacheRead);
  return {
    steps: events.filter(({ type }) => type === 'assistant_message').length,
    calls: callsIn(events).length,
    inputTokens: total(replies.map(({ usage }) => usage?.input)),
    outputTokens: total(replies.map(({ usage }) => usage?.output)),
    // A provider that reports its cache may leave the figure out of a miss.
    cachedTokens: total(cached.some((count) => count !== undefined) ? cached.map((count) => count ?? 0) : cached),
    costUsd: total(replies.map(({ costUsd }) => costUsd)),
    edits: edits.length,
    failedEdits: edits.filter(({ result }) => result.error).length,
    approvals: answers.length,
    approvalsRefused: answers.filter(({ answer }) => answer.kind !== 'allow').length,
    seconds: Math.round(((own.at(-1)?.at ?? 0) - (own[0]?.at ?? 0)) / 100) / 10,
  };
}

export function addFigures(all: readonly Figures[]): Figures {
  const sums = Object.fromEntries(Figures.keyof().options.map((key) => [key, total(all.map((each) => each[key]))]));
  const cached = all.flatMap(({ cachedTokens }) => cachedTokens ?? []);
  const seconds = Math.round((sums.seconds ?? 0) * 10) / 10;
  return Figures.parse({ ...sums, seconds, cachedTokens: cached.length ? total(cached) : null });
}

/** A sum with an unknown part is unknown. */
function total(values: readonly (number | null | undefined)[]): number | null {
  return values.reduce<number | null>((sum, value) => (sum === null || value == null ? null : sum + value), 0);
}

function callsIn(events: readonly Logged[]): CallPart[] {
  return events.flatMap((event) => (event.type === 'assistant_message' ? callsOf(event.message) : []));
}

function editsIn(events: readonly Logged[]): Logged<'call_finished'>[] {
  const ids = new Set(callsIn(events).flatMap(({ id, name }) => (EDIT_TOOLS.includes(name) ? id : [])));
  return events
    .filter((event) => event.type === 'call_finished')
    .filter(({ callId, result }) => ids.has(callId) && !NOT_TRIED.includes(result.error ?? ''));
}
