import type { Conversation } from '../conversation/conversation';
import type { Wait } from '../runtime/waits';

const REPEAT_MS = 30_000;

/** Says when the provider has gone silent, and again for as long as it stays so. */
export function reportSilence(conversation: Conversation, note: (line: string) => void): void {
  let known: Wait | undefined;
  let timer: NodeJS.Timeout | undefined;
  conversation.onChange(() => {
    const wait = conversation.waits.current;
    if (wait === known) return;
    known = wait;
    clearInterval(timer);
    if (wait?.kind !== 'silence') return;
    const say = (): void =>
      note(`Waiting for ${wait.host}, which has sent nothing for ${Math.round((Date.now() - wait.since) / 1000)} s.`);
    say();
    timer = setInterval(say, REPEAT_MS);
  });
}
