import { Limit, type Logged } from '../protocol/events';
import type { Limits } from './runtime';

/** What the latest turn has used by `now`. Where the provider reports no usage, the request's own count stands in. */
export function spent(events: readonly Logged[], now: number): Limits {
  const start = events.findLastIndex((event) => event.type === 'turn_started');
  const used: Limits = { steps: 0, tokens: 0, cost: 0, time: now - (events[start]?.at ?? now) };
  let estimate = 0;
  let askedAt: number | undefined;
  for (const event of events.slice(start + 1)) {
    if (event.type === 'step_started') estimate = event.tokens;
    else if (event.type === 'approval_requested') askedAt ??= event.at;
    else if (event.type === 'approval_answered') {
      used.time -= event.at - (askedAt ?? event.at);
      askedAt = undefined;
    } else if (event.type === 'assistant_message') {
      used.steps++;
      used.tokens += event.usage ? event.usage.input + event.usage.output : estimate;
      used.cost += event.costUsd ?? 0;
    }
  }
  return used;
}

export function limitReached(events: readonly Logged[], limits: Limits, now: number): Limit | undefined {
  const used = spent(events, now);
  return Limit.options.find((limit) => used[limit] >= limits[limit]);
}
