// What `diff`, `apply` and `run` share about staged work.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { messageOf } from '../common/errors';
import { plural } from '../common/text';
import type { Stage } from '../protocol/staging';
import { stagingFolder } from '../staging/stage';
import { listConversations } from '../store/conversations';
import type { Log } from '../store/log';
import type { Invocation } from './command';
import { warn } from './printer';

/** Staged work stays with its conversation, where a later run would leave it forgotten. */
export function nothingStaged({ environment }: Invocation, log: Log): string {
  const others = listConversations(environment)
    .filter(({ id, folder }) => id !== log.id && existsSync(path.join(stagingFolder(folder), 'layer.json')))
    .map(({ id }) => id);
  return `Nothing is staged in conversation ${log.id}.${others.length ? ` These have staged work: ${others.join(', ')}` : ''}`;
}

/** At the end of a turn, whose outcome a layer that cannot be read does not change. */
export async function reportStaged(stage: Stage, id: string): Promise<void> {
  try {
    const { files } = await stage.changes();
    const total = (side: 'added' | 'removed'): number => files.reduce((sum, file) => sum + file[side], 0);
    const counts = `${plural(files.length, 'file')} (+${total('added')} -${total('removed')})`;
    if (files.length) warn(`Staged ${counts}. To read: belay diff ${id}. To apply: belay apply ${id}`);
  } catch (error) {
    warn(messageOf(error));
  }
}
