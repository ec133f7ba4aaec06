import type { Limit, TurnOutcome } from '../protocol/events';

const LIMITS: Record<Limit, string> = {
  steps: 'steps (belay.limits.steps)',
  tokens: 'tokens (belay.limits.tokens)',
  cost: 'cost (belay.limits.costUsd)',
  time: 'time (belay.limits.minutes)',
};

/** Why a turn did not complete, for the user. */
export function describeOutcome(outcome: TurnOutcome): string | undefined {
  switch (outcome.kind) {
    case 'completed':
      return undefined;
    case 'interrupted':
      return outcome.crashed ? 'Belay ended before this turn did. Nothing has been run again.' : 'Stopped.';
    case 'limit':
      return `This turn reached its limit on ${LIMITS[outcome.limit]}.`;
    case 'stuck':
      return outcome.message;
    case 'failed':
      return outcome.error.message;
  }
}
