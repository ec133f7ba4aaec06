// Changes that landed without the user's review, as texts whose hunks can be kept or undone.
import type { ChangedFile } from '../protocol/changes';
import type { Logged } from '../protocol/events';
import { decode, type Files } from '../versions/files';
import { isLink } from '../workspace/file-state';
import { chains, changesOf, overall, reversed, type CallChanges, type Target } from './history';
import type { Version } from './origin';
import { planChanges, type Plan } from './plan';

/** The calls, each with only those of its files that wait for Keep or Undo. What may be the user's own waits only
 * when a `target` asks for it. */
export function unreviewed(events: readonly Logged[], target?: Target): CallChanges[] {
  const asked = new Set<string>();
  const decided = new Map<string, Set<string>[]>();
  for (const event of events) {
    if (event.type === 'approval_requested' && event.request.preview?.kind === 'edit') asked.add(event.request.callId);
    if (event.type !== 'changes_reviewed') continue;
    const paths = new Set(event.paths);
    for (const callId of event.calls) decided.set(callId, [...(decided.get(callId) ?? []), paths]);
  }
  return changesOf(events, target).flatMap((call) => {
    const waits = ({ path, ignored, uncertain }: ChangedFile): boolean =>
      !ignored &&
      (!uncertain || target !== undefined) &&
      call.standing.has(path) &&
      !decided.get(call.callId)?.some((paths) => paths.has(path));
    const files = asked.has(call.callId) ? [] : call.files.filter(waits);
    return files.length ? [{ ...call, files }] : [];
  });
}

/** One file without and with the changes. A text is absent where there is no file. */
export interface Comparison {
  change: ChangedFile;
  before?: string;
  after?: string;
  /** The texts only describe the content, so the change is decided whole. */
  whole: boolean;
}

/** Compares against the files as they are now, so that the user's own edits are on both sides and in no hunk. */
export async function compareNow(files: Files, changes: readonly ChangedFile[]): Promise<Comparison[]> {
  const { steps, blocked } = await planChanges(files, changes.toReversed().map(reversed));
  if (!steps.length && blocked[0]) throw new Error(`${blocked[0].name} cannot be shown: ${blocked[0].reason}.`);
  const byPath = chains(changes);
  const comparisons: Comparison[] = [];
  for (const step of steps) {
    const [recorded] = overall(byPath.get(step.path) ?? []);
    // After a conflict the two cannot be told apart, so the change is shown as it was made.
    const change = step.held?.kind === 'conflict' ? recorded : { ...reversed(step), uncertain: step.held?.reason };
    if (change) comparisons.push(await compareSides(files, change));
  }
  return comparisons;
}

export async function compareSides(files: Files, change: ChangedFile): Promise<Comparison> {
  const sides = sidesOf(change);
  const [before, after] = await Promise.all(sides.map((side) => textOf(files, change.path, side)));
  const whole = before === null || after === null || before === after;
  if (!whole) return { change, before, after, whole };
  const [was, is] = sides.map((side) => side.hash && describe(files, side.hash, side.mode));
  return { change, before: was, after: is, whole };
}

/** Plans taking a compared file from the text `from` to the text `to`, merged with whatever has happened since. */
export async function planDecision(files: Files, shown: Comparison, from?: string, to?: string): Promise<Plan> {
  const { change } = shown;
  const [before, after] = sidesOf(change);
  const versionOf = async (text: string | undefined): Promise<Version> => {
    if (text === shown.before) return before;
    if (text === shown.after) return after;
    const format = !shown.whole && after.hash && (await decode(files, change.path, after.hash));
    if (!format || text === undefined) throw new Error(`${change.name} can only be kept or undone whole.`);
    const bytes = format.encoding === 'unknown' ? Buffer.from(text, 'latin1') : format.encode(text, change.name);
    return { hash: files.snapshots.keep(bytes), mode: after.mode };
  };
  const [start, end] = [await versionOf(from), await versionOf(to)];
  return planChanges(files, [
    { ...change, before: start.hash, beforeMode: start.mode, after: end.hash, afterMode: end.mode },
  ]);
}

function sidesOf({ before, beforeMode, after, afterMode }: ChangedFile): [Version, Version] {
  return [
    { hash: before, mode: beforeMode },
    { hash: after, mode: afterMode },
  ];
}

/** `null` for what is not text. */
async function textOf(files: Files, target: string, { hash, mode }: Version): Promise<string | undefined | null> {
  if (!hash) return undefined;
  return isLink(mode) ? null : ((await decode(files, target, hash))?.text ?? null);
}

function describe({ snapshots }: Files, hash: string, mode = 0): string {
  const content = snapshots.get(hash);
  if (isLink(mode)) return `A link to ${content.toString()}`;
  return `${content.length} bytes, mode ${(mode & 0o7777).toString(8)}, SHA-256 ${hash}`;
}
