import { lastEvent } from '../protocol/events';
import { openLog } from '../store/conversations';
import { EXIT, type Command } from './command';

export const contextCommand: Command = {
  usage: 'context [ID|last] [--step N] [--json]',
  summary: 'Shows what a request held, what it left out, and why.',
  own: { step: { type: 'string' } },
  run({ operands, environment }) {
    const step = lastEvent(openLog(environment, operands[0] ?? 'last').events, 'step_started');
    console.log(JSON.stringify({ window: step?.window, totalTokens: step?.tokens }));
    return Promise.resolve(EXIT.completed);
  },
};
