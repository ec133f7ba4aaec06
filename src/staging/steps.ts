// The steps of an apply: each writes one path of the user's, and can be made again or taken back.
import { chmodSync, mkdirSync, rmdirSync } from 'node:fs';
import * as z from 'zod';
import { codeOf } from '../common/errors';
import { replaceVersion, requireReachable } from '../versions/files';
import { isFile, isFolder, same, Version } from '../versions/version';
import { statOf } from '../workspace/file-state';
import { byPath } from '../workspace/paths';
import type { Mirror } from './upper';

export const Step = z.object({ path: z.string(), from: Version.optional(), to: Version.optional() });
export type Step = z.infer<typeof Step>;

/** Removals come first and from the inside out, since a file may take a folder's place, and a folder a file's. */
export function inOrder(steps: readonly Step[]): Step[] {
  const halves = steps.toSorted(byPath).flatMap((step): Step[] => {
    const { path: target, from, to } = step;
    const swaps = from && to && isFolder(from) !== isFolder(to);
    return swaps
      ? [
          { path: target, from },
          { path: target, to },
        ]
      : [step];
  });
  return [...halves.filter(({ to }) => !to).reverse(), ...halves.filter(({ to }) => to)];
}

/** `full` is a folder that cannot go yet, and `moved` a file that someone else has changed. */
export async function perform(mirror: Mirror, step: Step, mayBeTorn: boolean): Promise<'done' | 'full' | 'moved'> {
  const { originals } = mirror;
  const { path: target, from, to } = step;
  const [now, saved] = [await originals.current(target), originals.saved(target)];
  const replaced = mayBeTorn && !to && (!now || isFolder(now) !== isFolder(from));
  if (same(now, to) || replaced) return 'done';
  if (!same(now, from) && !(mayBeTorn && isTorn(mirror, step, now))) return 'moved';
  requireReachable(originals.files, target);
  if (!isFolder(now) && !isFolder(to)) {
    await replaceVersion(originals.files, target, { from: now ?? {}, to: to ?? {}, unsaved: !same(now, saved) });
  } else if (to) {
    mkdirSync(target, { recursive: true });
    // Its files are still to come.
    setFolderMode(target, to.mode | 0o700);
  } else {
    try {
      rmdirSync(target);
    } catch (error) {
      if (codeOf(error) === 'ENOTEMPTY') return 'full';
      throw error;
    }
  }
  return 'done';
}

export function setFolderMode(folder: string, wanted: number): void {
  const stats = statOf(folder);
  if (stats?.isDirectory() && (stats.mode ^ wanted) & 0o777)
    chmodSync(folder, (stats.mode & 0o7000) | (wanted & 0o777));
}

/** Whether `now` is what a write leaves that stops halfway: the start of the new content over the rest of the old. */
function isTorn({ layer, originals }: Mirror, { from, to }: Step, now: Version | undefined): boolean {
  if (!now) return !isFile(from) || !isFile(to);
  if (isFolder(now)) return isFolder(to);
  if (!isFile(now) || !originals.isStored(now) || !originals.isStored(to)) return false;
  const [is, wanted] = [layer.content.get(now.hash), layer.content.get(to.hash)];
  const was = isFile(from) && originals.isStored(from) ? layer.content.get(from.hash) : Buffer.alloc(0);
  let at = 0;
  while (at < is.length && is[at] === wanted[at]) at++;
  return is.equals(wanted) || is.subarray(at).equals(was.subarray(at));
}

/** Returns the paths that stay changed. */
export async function rollBack(mirror: Mirror, steps: readonly Step[]): Promise<string[]> {
  const stuck: string[] = [];
  for (const step of steps.toReversed()) {
    try {
      const now = await mirror.originals.current(step.path);
      if (same(now, step.from) || !(same(now, step.to) || isTorn(mirror, step, now))) continue;
      if ((await perform(mirror, { path: step.path, from: now, to: step.from }, false)) !== 'done')
        stuck.push(step.path);
    } catch {
      stuck.push(step.path);
    }
  }
  return stuck;
}
