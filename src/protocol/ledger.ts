import type { Effect } from './effects';
import { standing, type Logged } from './events';
import type { Journal } from './journal';
import type { Receipt } from './receipts';
import type { ToolResult } from './results';
import type { CallScope } from './tool';

export interface Receipts {
  /** Runs `action`, and logs a receipt when its effects are those of a build command. */
  around(call: CallScope, effects: readonly Effect[], action: () => Promise<ToolResult>): Promise<ToolResult>;
  /** Compares the receipts with the files as they are, logs the verdict if it is new, and gives the stale ones. */
  judge(journal: Journal): Promise<Receipt[]>;
}

/** A conversation's receipts, folded from its log one event at a time. */
export class Ledger {
  private readonly byCommand = new Map<string, Receipt>();
  private shown = new Map<string, Receipt>();
  private inTurn = false;

  static of(events: readonly Logged[]): Ledger {
    const ledger = new Ledger();
    for (const event of standing(events)) ledger.take(event);
    return ledger;
  }

  /** The latest receipt of each command. */
  latest(): Receipt[] {
    return [...this.byCommand.values()];
  }

  /** For the latest turn's summary: what it ran, and what it made stale. Later verdicts change these in place. */
  ofTurn(): Receipt[] {
    return [...this.shown.values()];
  }

  /** Gives the receipts whose verdict the event changed. */
  take(event: Logged): Receipt[] {
    if (event.type === 'turn_started') this.shown = new Map();
    if (event.type === 'turn_started' || event.type === 'turn_ended') this.inTurn = event.type === 'turn_started';
    if (event.type === 'receipt') {
      const { seq, callId, command, sandboxed, exitCode, masked, files } = event;
      const receipt = { seq, callId, command, sandboxed, exitCode, masked, files, stale: files === undefined };
      for (const list of [this.byCommand, this.shown]) list.set(command.trim(), receipt);
    }
    if (event.type !== 'receipts_judged') return [];
    const changed = this.latest().filter(({ seq, stale }) => stale !== event.stale.includes(seq));
    for (const receipt of changed) {
      receipt.stale = !receipt.stale;
      if (this.inTurn && receipt.stale) this.shown.set(receipt.command.trim(), receipt);
    }
    return changed;
  }
}
