import { forkConversation } from '../conversation/fork';
import type { Editor } from './editor';
import { mayStop } from './review/activate';

/** Forks the panel's conversation at the message `seq`, and shows the fork. */
export async function forkAt({ chat, host }: Editor, seq: number): Promise<void> {
  const { conversation } = chat;
  if (!conversation || !(await mayStop(chat, { always: true }))) return;
  // Showing another conversation stops the turn anyway. Stopped first, its calls have their results in the fork too.
  await conversation.stopTurn();
  const { id, unsent } = await forkConversation(host, conversation, seq);
  await chat.open(id);
  if (unsent) chat.choices.fill(unsent);
}
