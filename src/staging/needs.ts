import type { Environment } from '../protocol/environment';
import type { Logged } from '../protocol/events';
import type { Mounted, OverlayLayer } from '../protocol/overlay';
import type { Redactor } from '../protocol/policy';
import { changesOf, type CallChanges } from '../undo/history';
import type { Writer } from '../versions/writer';

export interface StagingNeeds extends Pick<Environment, 'roots' | 'home'> {
  /** Writes to the user's files. */
  writer: Writer;
  redactor: Redactor;
  /** Why a change to this file needs the user's eyes, if it does. */
  power: (path: string) => string | undefined;
  /** Why the user's rules keep this file from the model, if they do. */
  hidden: (path: string) => string | undefined;
  /** Rejects where there can be no overlay. */
  overlay: (layers: readonly OverlayLayer[]) => Promise<Mounted>;
  /** Called once the user has decided on something. */
  decided: () => Promise<unknown>;
}

/** An apply is logged as the changes of a call whose id starts with this. */
export const APPLY_PREFIX = 'staged-apply-';

/** The changes of the latest apply that has not been undone. Empty when there is none. */
export function lastApply(events: readonly Logged[]): CallChanges[] {
  const calls = changesOf(events);
  const last = calls.findLast(({ callId, undoneBy }) => callId.startsWith(APPLY_PREFIX) && !undoneBy.length);
  return calls.filter(({ callId }) => callId === last?.callId);
}

/** Starts each notice that the model should act on. */
export const FEEDBACK = 'In review, the user';
