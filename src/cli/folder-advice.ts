import type { Logged } from '../protocol/events';
import { shellQuote } from '../shell/sandbox/quote';

/** For a command that lacked a folder outside the workspace: how the user can allow it. */
export function folderAdvice(event: Logged): string | undefined {
  const facts = event.type === 'call_finished' ? event.result.facts : undefined;
  if (facts?.kind !== 'command' || !facts.folder) return undefined;
  const command = `belay permissions --allow-folder ${shellQuote(facts.folder)}`;
  return `  Your own files in ${facts.folder} were not changed. To let commands write there: ${command}`;
}
