// What a conversation changed and what of it is undone, read from its log. A rewind takes back messages, not files,
// so every event counts here.
import type { ChangedFile, ChangedFolder, Gap } from '../protocol/changes';
import type { Logged } from '../protocol/events';

export interface CallChanges {
  callId: string;
  turn: number;
  files: ChangedFile[];
  folders: ChangedFolder[];
  uncovered: Gap[];
  /** The undos of this call that no redo has taken back. */
  undoneBy: Logged<'files_restored'>[];
  /** The paths whose change has not been undone. */
  standing: Set<string>;
}

export type Target = { callId: string } | { turn: number } | { fromTurn: number };

/** Oldest first. */
export function changesOf(events: readonly Logged[], target: Target = { fromTurn: 0 }): CallChanges[] {
  const calls: CallChanges[] = [];
  let turn = 0;
  const turns = new Map<string, number>();
  for (const event of events) {
    if (event.type === 'turn_started') turn = event.turn;
    else if (event.type === 'call_started') turns.set(event.callId, turn);
    else if (event.type === 'files_changed') {
      const { callId, folders = [], uncovered = [] } = event;
      const files = [...event.files, ...(event.byproducts ?? [])];
      // A job's changes are logged when it ends, and belong to the turn that started it.
      calls.push({
        callId,
        turn: turns.get(callId) ?? turn,
        files,
        folders,
        uncovered,
        undoneBy: [],
        standing: pathsOf(files),
      });
    } else if (event.type === 'files_restored') {
      const [named, left] = [new Set(event.calls), new Set(event.left)];
      for (const call of calls.filter(({ callId }) => named.has(callId))) {
        const stands = (path: string): boolean =>
          event.redo ? call.standing.has(path) || !left.has(path) : call.standing.has(path) && left.has(path);
        call.standing = new Set([...pathsOf(call.files)].filter(stands));
        if (!event.redo) call.undoneBy.push(event);
        else if (call.standing.size === call.files.length) call.undoneBy = [];
      }
    }
  }
  return calls.filter((call) => {
    if ('callId' in target) return call.callId === target.callId;
    return 'turn' in target ? call.turn === target.turn : call.turn >= target.fromTurn;
  });
}

/** The latest turn with something to undo, so that undoing again goes further back. */
export function lastChangedTurn(calls: readonly CallChanges[]): number | undefined {
  return calls.toSorted((a, b) => a.turn - b.turn).findLast((call) => !call.undoneBy.length)?.turn;
}

function pathsOf(files: readonly ChangedFile[]): Set<string> {
  return new Set(files.map((file) => file.path));
}

export function reversed({ before, after, beforeMode, afterMode, ...rest }: ChangedFile): ChangedFile {
  return { ...rest, before: after, after: before, beforeMode: afterMode, afterMode: beforeMode };
}

/** Each file's changes in the order given, with those that follow straight on from each other made one. */
export function chains(files: readonly ChangedFile[]): Map<string, ChangedFile[]> {
  const byPath = new Map<string, ChangedFile[]>();
  for (const file of files) {
    const chain = byPath.get(file.path) ?? [];
    const last = chain.at(-1);
    if (last && last.after === file.before && last.afterMode === file.beforeMode && last.uncertain === file.uncertain) {
      chain[chain.length - 1] = {
        ...last,
        after: file.after,
        afterMode: file.afterMode,
        linked: last.linked ?? file.linked,
      };
    } else chain.push(file);
    byPath.set(file.path, chain);
  }
  return byPath;
}

/** For each file, from before its first change to after its last. */
export function overall(files: readonly ChangedFile[]): ChangedFile[] {
  return [...chains(files).values()]
    .map((chain) =>
      chain.reduce((all, { after, afterMode, uncertain }) => ({
        ...all,
        after,
        afterMode,
        uncertain: all.uncertain ?? uncertain,
      })),
    )
    .filter((file) => file.before !== file.after || file.beforeMode !== file.afterMode);
}
