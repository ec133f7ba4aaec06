import { createInterface } from 'node:readline';
import { createClassifier } from '../policy/classifier';
import { EXIT, UsageError, type Command } from './command';

export const classifyCommand: Command = {
  usage: 'classify [COMMAND]',
  summary: 'Prints the class of a shell command, or of each line of standard input. Runs nothing.',
  own: { powershell: { type: 'boolean' } },
  async run({ operands, own, environment, signal }) {
    if (operands.length > 1) throw new UsageError('classify takes one command: put it in quotes.');
    const classifier = createClassifier(environment, own.powershell ? 'powershell' : undefined);
    const commands =
      operands.length > 0 ? operands : createInterface({ input: process.stdin, crlfDelay: Infinity, signal });
    for await (const command of commands) {
      const risk = await classifier.classify(command.replace(/^\uFEFF/, ''), environment.roots[0].path);
      process.stdout.write(`${JSON.stringify({ class: risk.class, reason: risk.reason })}\n`);
    }
    return signal.aborted ? EXIT.interrupted : EXIT.completed;
  },
};
