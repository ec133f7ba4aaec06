import { randomUUID } from 'node:crypto';
import { lastEvent } from '../common/events';
import { textOf } from '../common/messages';
import { sliceText } from '../common/text';
import { MAX_TIMEOUT_S } from '../protocol/command';
import { runCalls } from './calls';
import { Ledger } from './ledger';
import type { Runtime } from './runtime';

const TOLD_CHARACTERS = 2000;

/** Runs the commands of these receipts again for the user, through the pipeline that a model's calls take. */
export async function rerunCommands(runtime: Runtime, commands: readonly string[], signal: AbortSignal): Promise<void> {
  const { journal } = runtime.scope;
  const receipts = Ledger.of(journal.events).latest();
  for (const { command, sandboxed } of receipts.filter((receipt) => commands.includes(receipt.command))) {
    if (signal.aborted) return;
    const callId = `rerun-${randomUUID()}`;
    // The user is there, and can stop it.
    const args = { command, timeout_s: MAX_TIMEOUT_S, ...(!sandboxed && { outside_sandbox: true }) };
    journal.append({ type: 'rerun', callId, command });
    await runCalls(
      runtime,
      [{ type: 'call', id: callId, name: 'run_command', arguments: JSON.stringify(args) }],
      signal,
    );
    const result = lastEvent(journal.events, 'call_finished')?.result;
    if (!result?.facts) continue;
    const end = sliceText(textOf(result.parts), -TOLD_CHARACTERS);
    journal.append({
      type: 'notice',
      to: 'model',
      text: `The user ran this again: ${command}\nIts output ends:\n${end}`,
    });
  }
}
