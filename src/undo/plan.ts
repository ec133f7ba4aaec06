// Works out what an undo or a redo would do to the files as they are now. It changes nothing in the workspace.
import type { ChangedFile, ChangedFolder, Gap } from '../protocol/changes';
import { mergeVersions, reasonOf, savedVersion, unsavedVersion, type Files } from '../versions/files';
import { isLink, statOf } from '../workspace/file-state';
import { chains, reversed, type CallChanges } from './history';
import { changeOf, type Version } from './origin';

/** From the file as it is (`before`) to the file as it would be (`after`). */
export interface Step extends ChangedFile {
  /** Later edits are kept. */
  merged?: boolean;
  /** `before` is a buffer with unsaved changes, which the step saves. */
  unsaved?: boolean;
  /** Why the step is taken only when the user picks it. A conflict's step drops the later edits. */
  held?: { kind: 'conflict' | 'uncertain'; reason: string };
}

export interface Plan {
  redo: boolean;
  calls: string[];
  steps: Step[];
  folders: ChangedFolder[];
  /** Files that cannot be put back, whatever the user picks. */
  blocked: (Gap & { path: string })[];
  uncovered: Gap[];
}

export function planUndo(files: Files, calls: readonly CallChanges[]): Promise<Plan> {
  const open = calls.filter((call) => call.standing.size || !call.undoneBy.length).toReversed();
  return plan(
    files,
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
export function planRedo(files: Files, calls: readonly CallChanges[]): Promise<Plan> {
  const undone = calls.filter((call) => call.undoneBy.length);
  const undos = [...new Set(undone.flatMap((call) => call.undoneBy))].sort((a, b) => b.seq - a.seq);
  const ids = undone.map((call) => call.callId);
  const changes = undos.every((undo) => undo.calls.every((id) => ids.includes(id)))
    ? undos.flatMap((undo) => undo.files.map(reversed))
    : undone.flatMap((call) => call.files.filter(({ path }) => !call.standing.has(path)));
  return plan(
    files,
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
export function planChanges(files: Files, changes: readonly ChangedFile[], redo = false): Promise<Plan> {
  return plan(files, changes, { redo, calls: [], folders: [], uncovered: [] });
}

async function plan(
  files: Files,
  changes: readonly ChangedFile[],
  rest: Omit<Plan, 'steps' | 'blocked'>,
): Promise<Plan> {
  const folders = [...new Map(rest.folders.map((folder) => [folder.path, folder])).values()];
  const result: Plan = { ...rest, folders, steps: [], blocked: [] };
  const leaving = new Set(folders.filter(({ change }) => change === 'delete').map(({ path }) => path));
  for (const chain of chains(changes).values()) {
    const [{ path, name }] = chain as [ChangedFile];
    try {
      const saved = leaving.has(path) && statOf(path)?.isDirectory() ? {} : savedVersion(files, path);
      const buffer = await unsavedVersion(files, path, saved);
      const typed = buffer && (await stepFor(files, chain, buffer));
      // A buffer that was already unsaved when a command changed its file never got the change, but the disk did.
      const step = typed ? { ...typed, unsaved: true } : await stepFor(files, chain, saved);
      if (step) result.steps.push(step);
    } catch (error) {
      result.blocked.push({ path, name, reason: reasonOf(error) });
    }
  }
  result.steps.sort((a, b) => (a.name < b.name ? -1 : 1));
  return result;
}

/** `undefined` when the file is already as it should be. */
async function stepFor(files: Files, chain: readonly ChangedFile[], now: Version): Promise<Step | undefined> {
  const [{ path, name, ignored }] = chain as [ChangedFile];
  let version = now;
  let merged = false;
  let held: Step['held'];
  for (const change of chain) {
    const next = await carry(files, change, version);
    if (!next) held ??= { kind: 'conflict', reason: conflictOf(change, version) };
    else if (change.uncertain && next.hash !== version.hash) held ??= { kind: 'uncertain', reason: change.uncertain };
    version = next ?? { hash: change.after, mode: change.afterMode };
    merged = version.hash !== change.after;
  }
  if (version.hash === now.hash && version.mode === now.mode) return undefined;
  if (version.hash) requireCopy(files, version.hash);
  return {
    ...changeOf(path, now, version),
    name,
    ignored,
    merged,
    held,
    linked: chain.some((change) => change.linked),
  };
}

/** Makes `change` to a file that may have moved on since. `undefined` for a conflict. */
async function carry(files: Files, change: ChangedFile, now: Version): Promise<Version | undefined> {
  const { before, after, beforeMode, afterMode } = change;
  if (before === after && !now.hash) return now;
  const sameKind = isLink(now.mode) === isLink(beforeMode) && isLink(now.mode) === isLink(afterMode);
  const mode = after && (now.hash && sameKind && now.mode !== beforeMode ? now.mode : afterMode);
  const version = (hash: string | undefined): Version => (hash ? { hash, mode: mode || undefined } : {});
  if (now.hash === before || now.hash === after) return version(after);
  if (before === after) return version(now.hash);
  if (!now.hash || !before || !after || !sameKind || isLink(now.mode)) return undefined;
  for (const hash of [before, after]) requireCopy(files, hash);
  const hash = await mergeVersions(files, change.path, [before, after, now.hash]);
  return hash === undefined ? undefined : version(hash);
}

function requireCopy({ snapshots }: Files, hash: string): void {
  if (!snapshots.has(hash)) throw new Error('its saved copy has expired or was removed to stay within the quota');
}

function conflictOf({ before, after }: ChangedFile, now: Version): string {
  if (!now.hash) return 'it has been deleted since';
  if (!before) return 'another file has taken its place';
  return after ? 'the same lines have been edited since' : 'it has been edited since';
}
