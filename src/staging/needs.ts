import type { Environment } from '../protocol/environment';
import type { Logged } from '../protocol/events';
import type { Journal } from '../protocol/journal';
import type { Mounted, OverlayLayer } from '../protocol/overlay';
import type { Redactor } from '../protocol/policy';
import type { Workspace } from '../protocol/workspace';
import { changesOf, type CallChanges } from '../undo/history';
import type { Snapshots } from '../versions/snapshots';

export interface StagingNeeds extends Pick<Environment, 'roots' | 'home'> {
  /** The user's files. */
  workspace: Workspace;
  snapshots: Snapshots;
  redactor: Redactor;
  /** Why a change to this file needs the user's eyes, if it does. */
  power: (path: string) => string | undefined;
  /** Why the user's rules keep this file from the model, if they do. */
  hidden: (path: string) => string | undefined;
  /** Rejects where there can be no overlay. */
  overlay: (layers: readonly OverlayLayer[]) => Promise<Mounted>;
  /** Called once the user has decided on something. */
  decided?: (journal: Journal) => Promise<unknown>;
}

export interface StagedJob {
  alive: boolean;
  gone: Promise<void>;
  stop(by: 'user'): Promise<void>;
}

/** An apply is logged as the changes of a call whose id starts with this. */
export const APPLY_PREFIX = 'staged-apply-';

/** The latest one that has not been undone. */
export function lastApply(events: readonly Logged[]): CallChanges | undefined {
  return changesOf(events).findLast(({ callId, undoneBy }) => callId.startsWith(APPLY_PREFIX) && !undoneBy.length);
}

/** Starts each notice that the model should act on. */
export const FEEDBACK = 'In review, the user';
