// A conversation's rehearsals. Until there is one, this only checks whether their folder exists.
import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Journal } from '../protocol/journal';
import type { CallScope } from '../protocol/tool';
import { namesIn, removeTree, sha256 } from '../store/files';
import type { StagingNeeds } from './needs';
import type { Rehearsal } from './rehearsal';
import type { OverlayProbe } from './stage';

type Call = Pick<CallScope, 'callId' | 'ownerCall'>;

export interface Rehearsals {
  /** Whether commands are rehearsed here: somebody can review them, and there is an overlay. */
  possible(): Promise<boolean>;
  /** A new rehearsal for the call. What it applies is logged as the changes of `ownerCall`. */
  begin(call: Call): Promise<Rehearsal>;
  /** The one that the call has begun, before a reload. */
  resume(call: Call): Promise<Rehearsal>;
  /** Finishes an apply that a crash cut short, and removes them all. Call it when none can be waiting for the user. */
  clear(): Promise<void>;
}

export function openRehearsals(
  needs: Omit<StagingNeeds, 'decided'>,
  journal: Journal,
  probe: OverlayProbe,
  wanted: () => boolean,
): Rehearsals {
  const folder = path.join(journal.folder, 'rehearsals');
  const open = async (name: string, applyAs?: string): Promise<Rehearsal> =>
    new (await import('./rehearsal')).Rehearsal({ ...needs, applyAs }, path.join(folder, name), journal);
  return {
    possible: async () => wanted() && (await probe.status()).available,
    begin(call) {
      removeTree(path.join(folder, nameOf(call)));
      return open(nameOf(call), call.ownerCall);
    },
    resume: (call) => open(nameOf(call), call.ownerCall),
    async clear() {
      if (!existsSync(folder)) return;
      const release = journal.hold();
      try {
        for (const name of namesIn(folder)) await (await open(name)).remove();
        removeTree(folder);
      } finally {
        release();
      }
    },
  };
}

function nameOf({ callId, ownerCall }: Call): string {
  return sha256(`${ownerCall} ${callId}`).slice(0, 12);
}
