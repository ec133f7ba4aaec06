// What `diff`, `apply` and `run` share about staged work.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { countFiles } from '../edits/checkpoints/restore';
import type { Host } from '../host/host';
import { messageOf } from '../protocol/errors';
import type { Stage } from '../protocol/staging';
import { listConversations, openLog } from '../store/conversations';
import { describeDamage, type Log } from '../store/log';
import { UsageError, type Invocation } from './command';
import { withHost } from './host';
import { warn } from './printer';

/** Runs `action` on the staged work of the conversation that the one operand names. */
export function withStage(
  name: string,
  invocation: Invocation,
  action: (stage: Stage, log: Log, host: Host) => Promise<number>,
): Promise<number> {
  const { operands, environment } = invocation;
  if (operands.length > 1) throw new UsageError(`${name} takes one conversation: an ID, or "last".`);
  const log = openLog(environment, operands[0] ?? 'last');
  const damage = describeDamage(log);
  if (damage) warn(damage);
  return withHost(invocation, (host) => action(host.staging.of(log), log, host));
}

/** Staged work stays with its conversation, where a later run would leave it forgotten. */
export function nothingStaged({ environment }: Invocation, log: Log): string {
  const others = listConversations(environment)
    .filter(({ id, folder }) => id !== log.id && existsSync(path.join(folder, 'staging', 'layer.json')))
    .map(({ id }) => id);
  return `Nothing is staged in conversation ${log.id}.${others.length ? ` These have staged work: ${others.join(', ')}` : ''}`;
}

/** At the end of a turn, whose outcome a layer that cannot be read does not change. */
export async function reportStaged(stage: Stage, id: string): Promise<void> {
  try {
    const { files } = await stage.changes();
    const total = (side: 'added' | 'removed'): number => files.reduce((sum, file) => sum + file[side], 0);
    const counts = `${countFiles(files.length)} (+${total('added')} -${total('removed')})`;
    if (files.length) warn(`Staged ${counts}. To read: belay diff ${id}. To apply: belay apply ${id}`);
  } catch (error) {
    warn(messageOf(error));
  }
}
