// What a conversation changed and what of it is undone, read from its log. A rewind takes back messages, not files,
// so every event counts here.
import type { ChangedFile, ChangedFolder, Gap, Remnant } from '../protocol/changes';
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
  /** For each file from which single hunks have been undone, how much of the change it still has. */
  remnants: Map<string, Remnant['remains']>;
  /** The files that are shown to the user: all but a build's ignored ones. */
  shown: ChangedFile[];
}

/** Which changes are meant: those of one call, of one turn, or of every turn from one on. */
export type ChangeRange = { callId: string } | { turn: number } | { fromTurn: number };

/** Follows a log one event at a time. A call has an entry for each time that it changed files. */
export class ChangeHistory {
  /** Oldest first. */
  readonly calls: CallChanges[] = [];
  private readonly byCall = new Map<string, CallChanges[]>();
  private readonly turns = new Map<string, number>();
  private turn = 0;

  of(callId: string): readonly CallChanges[] {
    return this.byCall.get(callId) ?? [];
  }

  /** Returns the ids of the calls whose changes the event concerns. */
  take(event: Logged): string[] {
    if (event.type === 'turn_started') this.turn = event.turn;
    else if (event.type === 'call_started') this.turns.set(event.callId, this.turn);
    else if (event.type === 'files_changed') return [this.add(event)];
    else if (event.type === 'files_restored') return this.restore(event);
    return [];
  }

  private add({
    callId,
    files: shown,
    byproducts = [],
    folders = [],
    uncovered = [],
  }: Logged<'files_changed'>): string {
    const files = [...shown, ...byproducts];
    // A job's changes are logged when it ends, and belong to the turn that started it.
    const turn = this.turns.get(callId) ?? this.turn;
    const state = { undoneBy: [], standing: pathsOf(files), remnants: new Map() };
    const call: CallChanges = { callId, turn, files, shown, folders, uncovered, ...state };
    this.calls.push(call);
    this.byCall.set(callId, [...this.of(callId), call]);
    return callId;
  }

  private restore(event: Logged<'files_restored'>): string[] {
    const { calls, redo, remnants = [] } = event;
    const left = new Set(event.left);
    for (const call of [...new Set(calls)].flatMap((callId) => this.of(callId))) {
      const stands = (path: string): boolean =>
        redo ? call.standing.has(path) || !left.has(path) : call.standing.has(path) && left.has(path);
      call.standing = new Set([...pathsOf(call.files)].filter(stands));
      if (!redo) call.undoneBy.push(event);
      else if (call.standing.size === call.files.length) call.undoneBy = [];
    }
    for (const { callId, path, remains } of remnants)
      for (const call of this.of(callId)) call.remnants.set(path, remains);
    return [...calls, ...remnants.map(({ callId }) => callId)];
  }
}

/** Oldest first. */
export function changesOf(events: readonly Logged[], range: ChangeRange = { fromTurn: 0 }): CallChanges[] {
  const history = new ChangeHistory();
  for (const event of events) history.take(event);
  return history.calls.filter((call) => {
    if ('callId' in range) return call.callId === range.callId;
    return 'turn' in range ? call.turn === range.turn : call.turn >= range.fromTurn;
  });
}

/** The latest turn with something to undo, so that undoing again goes further back. */
export function lastChangedTurn(calls: readonly CallChanges[]): number | undefined {
  return calls.toSorted((a, b) => a.turn - b.turn).findLast((call) => !call.undoneBy.length)?.turn;
}

/** The turn in which the latest undo left files as they were, unless files have changed again since. */
export function partlyUndoneTurn(events: readonly Logged[]): number | undefined {
  const last = events.findLast(({ type }) => type === 'files_changed' || type === 'files_restored');
  return changesOf(events).findLast((call) => call.standing.size && call.undoneBy.at(-1) === last && last)?.turn;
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
