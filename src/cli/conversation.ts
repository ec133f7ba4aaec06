import { openLog } from '../store/conversations';
import { describeDamage, type Log } from '../store/log';
import { UsageError, type Invocation } from './command';
import { warn } from './printer';

/** The log that the command's one operand names, else the last. */
export function conversationOf(command: string, { operands, environment }: Invocation): Log {
  if (operands.length > 1) throw new UsageError(`${command} takes one conversation: an ID, or "last".`);
  return openLog(environment, operands[0] ?? 'last');
}

export function warnOfDamage(log: Log): void {
  const damage = describeDamage(log);
  if (damage) warn(damage);
}
