// From what the user picked to the changes that write it, and back again.
import { Refusal } from '../common/errors';
import type { StagedPick } from '../protocol/staging';
import { planUndo } from '../undo/plan';
import { restore } from '../undo/restore';
import { folderVersion, isFolder, type Version } from '../versions/version';
import { displayPath, foldersAbove, isBelow } from '../workspace/paths';
import { apply, type Outcome } from './apply';
import { removalsIn } from './hidden';
import type { Entry, Output } from './layer';
import { cautionOf, outputCaution, outputsAt, versionOf } from './listing';
import { lastApply } from './needs';
import type { LayerSync } from './sync';

export const MOVED_ON = 'It has changed again since it was shown.';

/** The entry at `target`, and where that is or was a folder, all that is staged in it. */
export function stagedAt(sync: LayerSync, target: string): { entries: Entry[]; outputs: Output[] } {
  const { entries, outputs } = sync.layer;
  const own = entries.get(target);
  if (!own) return { entries: [], outputs: outputsAt(sync, target) };
  if (!isFolder(own.base) === !isFolder(own.staged)) return { entries: [own], outputs: [] };
  const inside = ({ path }: { path: string }): boolean => isBelow(target, path);
  return { entries: [own, ...[...entries.values()].filter(inside)], outputs: [...outputs.values()].filter(inside) };
}

export async function acceptPicks(sync: LayerSync, picks: readonly StagedPick[] | undefined): Promise<Outcome> {
  const { layer, conflicts, needs } = sync;
  const left = new Map<string, string>();
  const [entries, outputs] = [new Set<Entry>(picks ? [] : layer.entries.values()), new Set<Output>()];
  const named = new Set(picks?.map(({ path }) => path));
  for (const { path, version } of picks ?? []) {
    const [own, found] = [layer.entries.get(path), stagedAt(sync, path)];
    if (!own && !found.outputs.length) left.set(path, 'Nothing is staged there.');
    else if (own && version !== undefined && version !== versionOf(own)) left.set(path, MOVED_ON);
    else {
      for (const entry of found.entries) entries.add(entry);
      for (const output of found.outputs) outputs.add(output);
    }
  }
  const obstacle = (entry: Entry): string | undefined =>
    conflicts.get(entry.path) ?? (named.has(entry.path) ? undefined : cautionOf(sync, entry));
  for (const entry of [...entries]) {
    const above = layer.above(entry.path);
    const needed = entry.staged ? above : [];
    const reason = [entry, ...needed].map(obstacle).find(Boolean);
    if (reason) left.set(entry.path, reason);
    else for (const folder of [...needed, ...above.filter(({ staged }) => !staged)]) entries.add(folder);
  }
  for (const entry of entries) {
    const blocked =
      isFolder(entry.base) && entry.staged?.hash && [...left.keys()].some((each) => isBelow(entry.path, each));
    if (blocked) left.set(entry.path, 'A folder with files that stay is in its place.');
    if (left.has(entry.path)) entries.delete(entry);
  }
  const isLast = [...layer.entries.values()].every(
    (entry) => entries.has(entry) || !(entry.base?.hash ?? entry.staged?.hash),
  );
  for (const output of isLast && (!picks || entries.size) ? layer.outputs.values() : []) {
    const caution = named.has(output.path) ? undefined : outputCaution(sync, output);
    if (caution) left.set(output.path, caution);
    else outputs.add(output);
  }

  const refused = [...left].map(([path, reason]) => ({ path, name: displayPath(needs.roots, path), reason }));
  if (!entries.size && !outputs.size) return { applied: [], left: refused };
  const changes = [...entries].map(({ path, base, staged }) => ({ path, from: base, to: staged }));
  const outcome = await apply(sync, changes, await withRemovals(sync, [...outputs]));
  return { ...outcome, left: [...refused, ...outcome.left] };
}

async function withRemovals(sync: LayerSync, outputs: Output[]): Promise<(Output & { removals: string[] })[]> {
  const plain = outputs.map((output) => ({ ...output, removals: output.change === 'delete' ? [output.path] : [] }));
  const merged = plain.filter(({ path, change, folder }) => change === 'write' && folder && sync.versions.stat(path));
  if (!merged.length) return plain;
  await sync.withViews((views) => {
    for (const output of merged) output.removals = removalsIn(sync, views, output.path);
  });
  return plain;
}

/** Undoes the latest apply as undo would, and stages what that took out of the user's files. */
export async function undoApply(sync: LayerSync): Promise<Outcome> {
  const { layer, needs } = sync;
  const { journal } = sync;
  const { writer } = needs;
  const calls = lastApply(journal.events);
  if (!calls.length)
    throw new Refusal('nothing_to_undo', 'No staged changes have been applied, or they were undone already.');
  const plan = await planUndo(writer.versions, calls);
  const { done, left } = await restore(writer, journal, plan);
  const copy = (hash: string | undefined, mode = 0): Version | undefined =>
    hash === undefined ? undefined : { hash: layer.content.put(writer.versions.store.get(hash)), mode };
  const files = done.filter(({ ignored }) => !ignored);
  const outputs = done.filter(({ ignored }) => ignored).flatMap(({ path }) => foldersAbove(path));
  const restage = (path: string, staged: Version | undefined): void => {
    const base = sync.versions.saved(path);
    layer.set({ staged, ...layer.entries.get(path), path, base });
  };
  for (const { path, before, beforeMode } of files) if (before) restage(path, copy(before, beforeMode));
  for (const { path, change, mode } of plan.folders.filter((folder) => !outputs.includes(folder.path))) {
    if (change === 'delete') restage(path, folderVersion({ mode }));
  }
  for (const { path, before } of files) if (!before) restage(path, undefined);
  for (const { path, change } of plan.folders)
    if (change === 'create' && !outputs.includes(path)) restage(path, undefined);
  return {
    applied: files.map(({ name }) => name),
    left: left.map(({ path, name, reason }) => ({ path, name, reason: `It stays as it is: ${reason}.` })),
  };
}
