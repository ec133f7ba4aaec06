// Slash commands on the command line.
import { messageOf } from '../common/errors';
import { textOf } from '../common/messages';
import type { Conversation } from '../conversation/conversation';
import { planEdits, planFile } from '../conversation/errands/plan';
import { SlashCommands } from '../conversation/slash-commands';
import type { Host } from '../host/host';
import type { ContentPart } from '../protocol/messages';
import { removeTree } from '../store/files';
import { hasTerminal } from './approver';
import { UsageError } from './command';
import { warn } from './printer';

/** The panel's own commands, which would otherwise go to the model as words. */
const INSTEAD = {
  model: 'Use --model NAME.',
  mode: 'Use --mode MODE.',
  new: 'A run without --resume begins a new conversation.',
};

/** The task with what its command attaches. `undefined` when the command has taken the place of a message. */
export async function messageFor(
  host: Host,
  conversation: Conversation,
  task: ContentPart[],
  signal: AbortSignal,
): Promise<ContentPart[] | undefined> {
  const commands = new SlashCommands(host, {
    conversation: () => conversation,
    shown: () => conversation,
    setMode: (mode) => void (conversation.choices.mode = mode),
    unattended: !hasTerminal(),
    warn,
    signal,
  });
  for (const [name, detail] of Object.entries(INSTEAD)) {
    const act = (): Promise<void> => Promise.reject(new UsageError(`/${name} works only in the editor. ${detail}`));
    commands.add({ name, detail, act });
  }
  const command = await commands.find(textOf(task));
  if (!command) return [...task, ...(await planEdits(host, conversation))];
  try {
    if ('act' in command) return await command.act().then(() => undefined);
    const attached = await command.expand().catch((error: unknown) => {
      throw new UsageError(messageOf(error));
    });
    return [...task, ...attached];
  } catch (error) {
    // A conversation that never began must not become `last`.
    if (!conversation.log.events.length) removeTree(conversation.log.folder);
    throw error;
  }
}

/** How to go on, after a turn that left the conversation planning. */
export function describePlanning(conversation: Conversation): string | undefined {
  if (!conversation.errands.planning) return undefined;
  const file = planFile(conversation);
  const resume = `belay run --resume ${conversation.log.id}`;
  return [
    file ? `The plan is in ${file}, where you can edit it.` : 'There is no plan yet.',
    file && `To carry it out: ${resume} "/go MODE"`,
    `To reply, still read-only: ${resume} TEXT`,
    `To drop it: ${resume} /drop`,
  ]
    .filter(Boolean)
    .join('\n');
}
