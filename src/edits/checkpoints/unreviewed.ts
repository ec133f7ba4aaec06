// Changes that landed without the user's review, and keeping or undoing them by the file or by the hunk.
import type { ChangedFile } from '../../protocol/changes';
import type { Logged } from '../../protocol/events';
import type { Journal } from '../../protocol/journal';
import { sha256 } from '../../store/files';
import { diffLines, invert, spliceLines, type Hunk } from '../hunks';
import { isLink } from './file-state';
import { overall, reversed } from './history';
import { plan, type Plan, type Step } from './plan';
import { restore, type Restored } from './restore';
import { decode, type Files } from './versions';

/** For each path, its changes that wait for Keep or Undo, oldest first. */
export function unreviewed(events: readonly Logged[]): Map<string, ChangedFile[]> {
  const waiting = new Map<string, { calls: string[]; file: ChangedFile }[]>();
  const shownFirst = new Set<string>();
  for (const event of events) {
    if (event.type === 'approval_requested' && event.request.preview?.kind === 'edit') {
      shownFirst.add(event.request.callId);
    } else if (event.type === 'files_changed' && !shownFirst.delete(event.callId)) {
      for (const file of event.files.filter(({ ignored }) => !ignored)) {
        waiting.set(file.path, [...(waiting.get(file.path) ?? []), { calls: [event.callId], file }]);
      }
    } else if (event.type === 'changes_reviewed') {
      const calls = waiting.get(event.rest?.path ?? '')?.flatMap((change) => change.calls) ?? [];
      for (const path of event.paths) waiting.delete(path);
      if (event.rest) waiting.set(event.rest.path, [{ calls, file: event.rest }]);
    } else if (event.type === 'files_restored' && !event.redo) {
      const left = new Set(event.left);
      const undone = ({ calls }: { calls: string[] }): boolean => calls.every((id) => event.calls.includes(id));
      for (const [path, changes] of waiting) {
        if (!left.has(path))
          waiting.set(
            path,
            changes.filter((change) => !undone(change)),
          );
      }
    }
  }
  const files = [...waiting].map(([path, changes]) => [path, changes.map(({ file }) => file)] as const);
  return new Map(files.filter(([, changes]) => overall(changes).length));
}

export function planFiles(files: Files, changes: readonly ChangedFile[]): Promise<Plan> {
  return plan(files, changes.toReversed().map(reversed), { redo: false, calls: [], folders: [], uncovered: [] });
}

/** A file as it is, beside the same file without the waiting changes. The user's own edits are on both sides. */
export interface Comparison {
  /** Undoes all of the hunks. */
  step: Step;
  without: string;
  now: string;
  /** Empty for what can only be decided whole: a new or deleted file, a binary, a link, a mode. */
  hunks: Hunk[];
}

/** `undefined` when nothing is left of the changes. Throws when the file cannot be compared. */
export async function compareNow(files: Files, changes: readonly ChangedFile[]): Promise<Comparison | undefined> {
  const { steps, blocked } = await planFiles(files, changes);
  if (blocked[0]) throw new Error(`${blocked[0].name}: ${blocked[0].reason}.`);
  const [step] = steps;
  if (!step) return undefined;
  const [now, without] = await Promise.all(
    [step.before, step.after].map(async (hash) => (hash ? (await decode(files, step.path, hash))?.text : undefined)),
  );
  const byLine = now !== undefined && without !== undefined && !isLink(step.beforeMode) && !isLink(step.afterMode);
  const hunks = byLine ? diffLines(without.split('\n'), now.split('\n')) : [];
  return { step, without: without ?? '', now: now ?? '', hunks };
}

/** For looking only: what it would store stays in memory, so typing does not fill the store. */
export function withoutStoring(files: Files): Files {
  const held = new Map<string, Buffer>();
  const { roots, workspace, snapshots } = files;
  const keep = (content: Uint8Array): string => {
    const hash = sha256(content);
    held.set(hash, Buffer.from(content));
    return hash;
  };
  return {
    roots,
    workspace,
    snapshots: {
      keep,
      has: (hash) => held.has(hash) || snapshots.has(hash),
      get: (hash) => held.get(hash) ?? snapshots.get(hash),
    },
  };
}

export function keepFiles(journal: Journal, paths: string[]): void {
  journal.append({ type: 'changes_reviewed', verdict: 'kept', paths });
}

export async function keepHunk(files: Files, journal: Journal, comparison: Comparison, hunk: Hunk): Promise<void> {
  const { step, without, hunks } = comparison;
  const rest =
    hunks.length > 1 ? await withText(files, step, step.after, spliceLines(without.split('\n'), [hunk])) : undefined;
  journal.append({ type: 'changes_reviewed', verdict: 'kept', paths: [step.path], rest: rest && waitingAfter(rest) });
}

export async function undoHunk(files: Files, journal: Journal, comparison: Comparison, hunk: Hunk): Promise<Restored> {
  const { step, without, now, hunks } = comparison;
  const lines = spliceLines(now.split('\n'), [invert(hunk, without.split('\n'))]);
  const part =
    hunks.length > 1 ? { ...(await withText(files, step, step.before, lines)), afterMode: step.beforeMode } : step;
  const only: Plan = { redo: false, calls: [], steps: [part], folders: [], blocked: [], uncovered: [] };
  const restored = await restore(files, journal, only, () => true);
  const rest = part === step ? undefined : waitingAfter({ ...step, before: part.after });
  if (restored.done.length) journal.append({ type: 'changes_reviewed', verdict: 'undone', paths: [step.path], rest });
  return restored;
}

/** `step`, but leading to these lines, encoded as the snapshot `format` is. */
async function withText(files: Files, step: Step, format: string | undefined, lines: string[]): Promise<Step> {
  const decoded = format && (await decode(files, step.path, format));
  if (!decoded) throw new Error(`${step.name} is not text.`);
  const text = lines.join('\n');
  const bytes = decoded.encoding === 'unknown' ? Buffer.from(text, 'latin1') : decoded.encode(text, step.name);
  return { ...step, after: files.snapshots.keep(bytes) };
}

function waitingAfter({ path, name, before, after, beforeMode, afterMode }: Step): ChangedFile {
  return reversed({ path, name, before, after, beforeMode, afterMode });
}
