import type { Effect } from './effects';
import type { CallScope } from './tool';

export interface Checkpoints {
  /** Runs `action`, and logs what it changed when its effects can change files. */
  around<T>(call: CallScope, effects: readonly Effect[], action: () => Promise<T>): Promise<T>;
  /** For the approval card: what undo would not bring back after these effects. */
  gaps(effects: readonly Effect[]): Promise<string[]>;
  close(): Promise<void>;
}
