import { Limit, type Logged } from '../protocol/events';
import type { Limits } from './runtime';

/**
 * What the latest turn has used by `now`, its summaries and delegates included. Where the provider reports no usage,
 * the request's own count stands in.
 */
export function spent(events: readonly Logged[], now: number): Limits {
  const start = events.findLastIndex((event) => event.type === 'turn_started');
  const used: Limits = { steps: 0, tokens: 0, cost: 0, time: now - (events[start]?.at ?? now) };
  const add = (steps: number, tokens: number, cost = 0): void => {
    used.steps += steps;
    used.tokens += tokens;
    used.cost += cost;
  };
  let estimate = 0;
  let asked: Logged<'approval_requested'> | undefined;
  for (const event of events.slice(start + 1)) {
    switch (event.type) {
      case 'step_started':
        estimate = event.tokens;
        break;
      case 'assistant_message':
        add(1, event.usage ? event.usage.input + event.usage.output : estimate, event.costUsd);
        break;
      case 'context_shrunk':
        add(0, event.usage ? event.usage.input + event.usage.output : 0, event.costUsd);
        break;
      case 'delegate_spent':
        add(event.steps, event.tokens, event.cost);
        used.time -= event.waitedMs;
        break;
      case 'approval_requested':
        asked ??= event;
        break;
      case 'approval_answered':
        used.time -= event.at - (asked ?? event).at;
        asked = undefined;
        break;
      case 'call_finished':
        // A question that came up while the call ran is withdrawn without an answer.
        if (asked?.request.callId === event.callId) asked = undefined;
        break;
      default:
    }
  }
  return used;
}

export function limitReached(events: readonly Logged[], limits: Limits, now: number): Limit | undefined {
  const used = spent(events, now);
  return Limit.options.find((limit) => used[limit] >= limits[limit]);
}
