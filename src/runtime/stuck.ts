// Tells from the log when the model keeps failing in the same way. Whatever the user says or continues starts afresh.
import type { Logged } from '../protocol/events';
import { callsOf, type CallPart } from '../protocol/messages';
import type { ToolResult } from '../protocol/results';
import { parseArguments } from './arguments';

const MAX_SAME_FAILURES = 3;
const MAX_MALFORMED = 2;
const MAX_CUTS = 3;
/** Bounds the cost of a step. A longer cycle ends at the turn's limits. */
const STEPS_SEEN = 20;

interface Taken {
  cut: boolean;
  calls: { call: CallPart; result?: ToolResult }[];
}

/** Why the user should decide whether the turn goes on, if they should. */
export function stuckReason(events: readonly Logged[]): string | undefined {
  const steps = latestSteps(events);
  const always = (count: number, holds: (step: Taken) => boolean): boolean =>
    steps.length >= count && steps.slice(0, count).every(holds);
  if (always(MAX_CUTS, ({ cut }) => cut)) {
    return `The model's answer was cut off at the output limit ${MAX_CUTS} times in a row. The setting belay.model.maxOutputTokens raises the limit.`;
  }
  if (
    always(
      MAX_MALFORMED,
      ({ calls }) => calls.length > 0 && calls.every(({ result }) => result?.error === 'invalid_json'),
    )
  ) {
    return 'The model wrote a call that is not valid JSON, and did so again after it was told.';
  }
  for (const { call, result } of steps[0]?.calls ?? []) {
    if (result?.error && timesFailed(steps, call, result.error) >= MAX_SAME_FAILURES) {
      const name = call.name.slice(0, 80);
      return `The model made the same ${name} call ${MAX_SAME_FAILURES} times, and it failed each time (${result.error}).`;
    }
  }
  return undefined;
}

/** In how many steps, since anything happened that could make it end differently. Looking at files is no such thing. */
function timesFailed(steps: readonly Taken[], failed: CallPart, error: string): number {
  const wanted = meaningOf(failed);
  let times = 0;
  for (const { calls } of steps) {
    if (calls.some(({ result }) => result && mayHaveChanged(result))) break;
    if (
      calls.some(
        ({ call, result }) => result?.error === error && call.name === failed.name && meaningOf(call) === wanted,
      )
    )
      times++;
  }
  return times;
}

function mayHaveChanged({ error, facts }: ToolResult): boolean {
  const looks =
    facts?.kind === 'read' || facts?.kind === 'search' || (facts?.kind === 'command' && facts.class === 'read');
  return !error && !looks;
}

/** The same for arguments that differ only in spacing and order. */
function meaningOf(call: CallPart): string {
  try {
    return JSON.stringify(Object.entries(parseArguments(call.arguments)).sort(([a], [b]) => (a < b ? -1 : 1)));
  } catch {
    return call.arguments;
  }
}

/** Newest first. */
function latestSteps(events: readonly Logged[]): Taken[] {
  const steps: Taken[] = [];
  const results = new Map<string, ToolResult>();
  for (let index = events.length - 1; steps.length < STEPS_SEEN; index--) {
    const event = events[index];
    if (!event || event.type === 'turn_started' || event.type === 'user_message') break;
    if (event.type === 'call_finished') results.set(event.callId, event.result);
    if (event.type !== 'assistant_message') continue;
    const calls = callsOf(event.message).map((call) => ({ call, result: results.get(call.id) }));
    steps.push({ cut: event.finish === 'length', calls });
  }
  return steps;
}
