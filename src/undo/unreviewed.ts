// Changes that landed without the user's review, as texts whose hunks can be kept or undone.
import type { ChangedFile } from '../protocol/changes';
import type { Logged } from '../protocol/events';
import type { FileVersions } from '../versions/file-versions';
import { fromLogged, isLink, toLogged, type Version } from '../versions/version';
import { chains, changesOf, overall, reversed, type CallChanges, type ChangeRange } from './history';
import { planChanges, type UndoPlan } from './plan';

/** The calls, each with only those of its files that wait for Keep or Undo. What may be the user's own waits only
 * when a `target` asks for it. */
export function unreviewed(events: readonly Logged[], target?: ChangeRange): CallChanges[] {
  const asked = new Set<string>();
  const decided = new Map<string, Set<string>[]>();
  for (const event of events) {
    if (event.type === 'approval_requested' && event.request.preview?.kind === 'edit')
      for (const callId of event.request.calls ?? [event.request.callId]) asked.add(callId);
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
    const files = asked.has(call.callId) || call.kind === 'staged' ? [] : call.files.filter(waits);
    return files.length ? [{ ...call, files }] : [];
  });
}

/** One file without and with the changes. A text is absent where there is no file. */
export interface Comparison {
  change: ChangedFile;
  before?: string;
  after?: string;
  /** The file is no text, so `before` and `after` are descriptions, and the change is kept or undone whole. */
  whole: boolean;
}

/** Compares against the files as they are now, so that the user's own edits are on both sides and in no hunk. */
export async function compareNow(versions: FileVersions, changes: readonly ChangedFile[]): Promise<Comparison[]> {
  const { files: restorations, blocked } = await planChanges(versions, changes.toReversed().map(reversed));
  if (!restorations.length && blocked[0]) throw new Error(`${blocked[0].name} cannot be shown: ${blocked[0].reason}.`);
  const byPath = chains(changes);
  const comparisons: Comparison[] = [];
  for (const restoration of restorations) {
    const [recorded] = overall(byPath.get(restoration.path) ?? []);
    // Where the user has edited the same lines, their edit cannot be taken out, so the change is shown as it was made.
    const change =
      restoration.held?.kind === 'conflict'
        ? recorded
        : { ...reversed(restoration), uncertain: restoration.held?.reason };
    if (change) comparisons.push(await compareSides(versions, change));
  }
  return comparisons;
}

export async function compareSides(versions: FileVersions, change: ChangedFile): Promise<Comparison> {
  const { from, to } = fromLogged(change);
  const sides = [from, to];
  const [before, after] = await Promise.all(sides.map((side) => textOf(versions, change.path, side)));
  const whole = before === null || after === null || before === after;
  if (!whole) return { change, before, after, whole };
  const [was, is] = sides.map((side) => side?.hash && describe(versions, side.hash, side));
  return { change, before: was, after: is, whole };
}

/** Plans taking a compared file from the text `from` to the text `to`, merged with whatever has happened since. */
export async function planDecision(
  versions: FileVersions,
  shown: Comparison,
  from?: string,
  to?: string,
): Promise<UndoPlan> {
  const { change } = shown;
  const { path, from: before, to: after } = fromLogged(change);
  const versionOf = async (text: string | undefined): Promise<Version | undefined> => {
    if (text === shown.before) return before;
    if (text === shown.after) return after;
    const format = !shown.whole && (await versions.decode(path, after));
    if (!format || !after || text === undefined) throw new Error(`${change.name} can only be kept or undone whole.`);
    return { ...after, hash: versions.keepText(text, format, change.name) };
  };
  const decided = toLogged({ path, from: await versionOf(from), to: await versionOf(to) });
  return planChanges(versions, [
    { ...decided, name: change.name, ignored: change.ignored, uncertain: change.uncertain, linked: change.linked },
  ]);
}

/** `null` for what is not text. */
async function textOf(versions: FileVersions, target: string, version?: Version): Promise<string | undefined | null> {
  return version && ((await versions.decode(target, version))?.text ?? null);
}

function describe({ store }: FileVersions, hash: string, version: Version): string {
  const content = store.get(hash);
  if (isLink(version)) return `A link to ${content.toString()}`;
  return `${content.length} bytes, mode ${(version.mode & 0o7777).toString(8)}, SHA-256 ${hash}`;
}
