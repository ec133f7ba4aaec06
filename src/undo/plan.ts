// Works out what an undo or a redo would do to the files as they are now. It changes nothing in the workspace.
import { reasonOf } from '../common/errors';
import type { ChangedFile, ChangedFolder, Gap } from '../protocol/changes';
import { carry, type Conflict } from '../versions/carry';
import { isCopied, type FileVersions } from '../versions/file-versions';
import { fromLogged, isFolder, same, toLogged, type Version } from '../versions/version';
import { REASONS } from './coverage';
import { chains, reversed, type CallChanges } from './history';

const CONFLICTS: Record<Exclude<Conflict, 'lost'>, string> = {
  deleted: 'it has been deleted since',
  taken: 'another file has taken its place',
  edited: 'it has been edited since',
  overlap: 'the same lines have been edited since',
};
const LOST = 'its saved copy has expired or was removed to stay within the quota';

/** From the file as it is (`before`) to the file as it would be (`after`). */
export interface Restoration extends ChangedFile {
  /** Later edits are kept. */
  merged?: boolean;
  /** `before` is a buffer with unsaved changes, which the undo saves. */
  unsaved?: boolean;
  /** Why the file is restored only when the user picks it. Picking a conflict drops the later edits. */
  held?: { kind: 'conflict' | 'uncertain'; reason: string };
}

export interface Plan {
  redo: boolean;
  calls: string[];
  files: Restoration[];
  folders: ChangedFolder[];
  /** Files that cannot be put back, whatever the user picks. */
  blocked: (Gap & { path: string })[];
  uncovered: Gap[];
}

export function planUndo(versions: FileVersions, calls: readonly CallChanges[]): Promise<Plan> {
  const open = calls.filter((call) => call.standing.size || !call.undoneBy.length).toReversed();
  return plan(
    versions,
    open.flatMap((call) => call.files.filter(({ path }) => call.standing.has(path)).map(reversed)),
    {
      redo: false,
      calls: open.map((call) => call.callId),
      folders: open.flatMap((call) =>
        call.folders.map((folder) => ({ ...folder, change: folder.change === 'create' ? 'delete' : 'create' })),
      ),
      uncovered: open.flatMap((call) => call.uncovered),
    },
  );
}

/** Takes back the undos themselves where it can, since they also hold whatever the user chose to overwrite. */
export function planRedo(versions: FileVersions, calls: readonly CallChanges[]): Promise<Plan> {
  const undone = calls.filter((call) => call.undoneBy.length);
  const undos = [...new Set(undone.flatMap((call) => call.undoneBy))].sort((a, b) => b.seq - a.seq);
  const ids = undone.map((call) => call.callId);
  const changes = undos.every((undo) => undo.calls.every((id) => ids.includes(id)))
    ? undos.flatMap((undo) => undo.files.map(reversed))
    : undone.flatMap((call) => call.files.filter(({ path }) => !call.standing.has(path)));
  return plan(
    versions,
    changes.map((change) => ({ ...change, uncertain: undefined })),
    {
      redo: true,
      calls: ids,
      folders: undone.flatMap((call) => call.folders),
      uncovered: [],
    },
  );
}

/** Plans changes that are not all of any call's. */
export function planChanges(versions: FileVersions, changes: readonly ChangedFile[], redo = false): Promise<Plan> {
  return plan(versions, changes, { redo, calls: [], folders: [], uncovered: [] });
}

async function plan(
  versions: FileVersions,
  changes: readonly ChangedFile[],
  rest: Omit<Plan, 'files' | 'blocked'>,
): Promise<Plan> {
  const folders = [...new Map(rest.folders.map((folder) => [folder.path, folder])).values()];
  const result: Plan = { ...rest, folders, files: [], blocked: [] };
  const leaving = new Set(folders.filter(({ change }) => change === 'delete').map(({ path }) => path));
  const unsaved = versions.workspace.unsaved();
  for (const chain of chains(changes).values()) {
    const [{ path, name }] = chain as [ChangedFile];
    try {
      const saved = savedFile(versions, path, leaving.has(path));
      const typed =
        saved && unsaved.has(path) && (await restorationOf(versions, chain, await versions.current(path, unsaved)));
      // A buffer that was already unsaved when a command changed its file never got the change, but the disk did.
      const restoration = typed ? { ...typed, unsaved: true } : await restorationOf(versions, chain, saved);
      if (restoration) result.files.push(restoration);
    } catch (error) {
      result.blocked.push({ path, name, reason: reasonOf(error) });
    }
  }
  result.files.sort((a, b) => (a.name < b.name ? -1 : 1));
  return result;
}

/** Throws, with the cause as a phrase, unless the path has a file that can be copied, or nothing, or a folder that `goes`. */
function savedFile(versions: FileVersions, path: string, goes: boolean): Version | undefined {
  const stats = versions.stat(path);
  const saved = versions.saved(path, stats);
  if (!stats || versions.isStored(saved)) return saved;
  if (isFolder(saved) && goes) return undefined;
  if (isFolder(saved)) throw new Error('a folder is in its place');
  throw new Error(isCopied(stats) ? 'it cannot be read' : stats.isFile() ? REASONS.large : 'it is not a regular file');
}

/** `undefined` when the file is already as it should be. */
async function restorationOf(
  versions: FileVersions,
  chain: readonly ChangedFile[],
  now: Version | undefined,
): Promise<Restoration | undefined> {
  const [{ path, name, ignored }] = chain as [ChangedFile];
  let version = now;
  let merged = false;
  let held: Restoration['held'];
  for (const logged of chain) {
    const change = fromLogged(logged);
    const next = await carry(versions, change, version);
    if (next === 'lost') throw new Error(LOST);
    if (typeof next === 'string') held ??= { kind: 'conflict', reason: CONFLICTS[next] };
    else if (logged.uncertain && next?.hash !== version?.hash) held ??= { kind: 'uncertain', reason: logged.uncertain };
    version = typeof next === 'string' ? change.to : next;
    merged = version?.hash !== logged.after;
  }
  if (same(version, now)) return undefined;
  if (version && !versions.isStored(version)) throw new Error(LOST);
  const linked = chain.some((change) => change.linked);
  return { ...toLogged({ path, from: now, to: version }), name, ignored, merged, held, linked };
}
