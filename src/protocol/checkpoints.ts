import type { Effect } from './effects';
import type { Journal } from './journal';
import type { Receipt } from './receipts';
import type { ToolResult } from './results';
import type { CallScope } from './tool';

export interface Checkpoints {
  /** Runs `action`, and logs what it changed when its effects can change files. */
  around<T>(call: CallScope, effects: readonly Effect[], action: () => Promise<T>): Promise<T>;
  /** For the approval card: what undo would not bring back after these effects. */
  gaps(effects: readonly Effect[]): Promise<string[]>;
  close(): Promise<void>;
}

export interface Receipts {
  /** Runs `action`, and logs a receipt when its effects are those of a build command. */
  around(call: CallScope, effects: readonly Effect[], action: () => Promise<ToolResult>): Promise<ToolResult>;
  /** Compares the receipts with the files as they are, logs the verdict if it is new, and gives the stale ones. */
  judge(journal: Journal): Promise<Receipt[]>;
}
