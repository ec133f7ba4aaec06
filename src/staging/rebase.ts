// Carries staged changes over to the user's files as they are now. What cannot be carried is left as it was.
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { mergeVersions } from '../versions/files';
import { folderVersion, isFile, isFolder, same, type Version } from '../versions/version';
import { byPath, foldersAbove, rootOf } from '../workspace/paths';
import type { Entry, Layer } from './layer';
import type { Originals } from './originals';

/** Why each path cannot be merged, as a sentence. */
export type Conflicts = ReadonlyMap<string, string>;

export async function rebase(layer: Layer, originals: Originals): Promise<Conflicts> {
  const conflicts = new Map<string, string>();
  const unsaved = originals.files.workspace.unsaved();
  // Innermost first: a folder goes only if all that is in it does.
  for (const entry of [...layer.entries.values()].sort(byPath).reverse()) {
    const conflict = await rebaseEntry(layer, originals, entry, unsaved);
    if (conflict) conflicts.set(entry.path, conflict);
  }
  for (const { path: target, staged } of [...layer.entries.values()]) {
    const obstacle = staged && stageFolders(layer, originals, target);
    if (obstacle) conflicts.set(target, `${path.basename(obstacle)} is no longer a folder.`);
  }
  return conflicts;
}

/** Returns the conflict, if there is one. */
export async function rebaseEntry(
  layer: Layer,
  originals: Originals,
  entry: Entry,
  unsaved?: ReadonlyMap<string, string>,
): Promise<string | undefined> {
  if (!rootOf(originals.files.roots, entry.path)) return 'It is no longer in the workspace.';
  const now = await originals.current(entry.path, unsaved);
  const outcome = await carry(layer, originals, entry, now);
  if (typeof outcome === 'string') return outcome;
  layer.set({ ...entry, base: now, staged: outcome });
  return undefined;
}

/** What is staged once the entry starts from `now`, or the conflict. */
async function carry(
  layer: Layer,
  originals: Originals,
  entry: Entry,
  now: Version | undefined,
): Promise<Version | undefined | string> {
  const { path: target, base, staged } = entry;
  if (same(now, staged)) return now;
  if (entry.raced) return 'You changed it while a command was changing it too.';
  if (isFolder(now) && isFolder(staged)) return isFolder(base) ? staged : now;
  if (isFolder(now) && isFolder(base)) {
    const goes = (inner: string): boolean =>
      (layer.entries.has(inner) && !layer.entries.get(inner)?.staged) || layer.outputs.get(inner)?.change === 'delete';
    if (readdirSync(target).every((name) => goes(path.join(target, name)))) return staged;
    return staged ? 'A folder with files of yours is in its place.' : now;
  }
  if (same(now, base)) return staged;
  if (!now) return isFolder(base) ? staged : 'You deleted it, and the staged version changes it.';
  if (!base) return 'You made another file of this name.';
  if (!staged) return 'You changed it, and the staged version deletes it.';
  const hash = [base, staged, now].every(isFile) ? await merged(originals, target, base, staged, now) : undefined;
  if (!hash) return 'Your changes to it and the staged ones overlap.';
  return { hash, mode: staged.mode === base.mode ? now.mode : staged.mode };
}

async function merged(
  originals: Originals,
  target: string,
  base: Version,
  staged: Version,
  now: Version,
): Promise<string | undefined> {
  if (now.hash === base.hash || now.hash === staged.hash) return staged.hash;
  if (!originals.isStored(base) || !originals.isStored(staged) || !originals.isStored(now)) return undefined;
  return staged.hash === base.hash
    ? now.hash
    : mergeVersions(originals.files, target, [base.hash, staged.hash, now.hash]);
}

/** Stages the folders that `target` needs and that are gone. Returns what stands where one should. */
export function stageFolders(layer: Layer, originals: Originals, target: string, mode = 0o755): string | undefined {
  for (const folder of foldersAbove(target)) {
    const entry = layer.entries.get(folder);
    if (entry?.staged) return isFolder(entry.staged) ? undefined : folder;
    const now = entry ? entry.base : originals.saved(folder);
    if (!entry && now) return isFolder(now) ? undefined : folder;
    if (!rootOf(originals.files.roots, folder)) return folder;
    layer.set({ path: folder, base: now, staged: isFolder(now) ? now : folderVersion({ mode }) });
  }
  return undefined;
}
