// Checkpoints of files whose names are known, which need no scan.
import path from 'node:path';
import { savedVersionIfAny, unsavedVersion, type Files } from '../versions/files';
import { sizeOnDisk } from '../versions/quota';
import { statOf } from '../workspace/file-state';
import { REASONS } from './coverage';
import { changeOf, type Version } from './origin';
import type { Difference } from './tree';

/** Copies the files now. The result copies them again, and tells the difference and about how much was stored. */
export async function watchNamed(
  files: Files,
  paths: readonly string[],
): Promise<() => Difference & { bytes: number }> {
  const onDisk = paths.map((target) => savedVersionIfAny(files, target, { strict: true }));
  // What the user has typed and not saved is part of what was there before, or undo would take it too.
  const before = await Promise.all(
    paths.map(async (target, index): Promise<Version | undefined> => {
      const saved = onDisk[index];
      return (saved && (await unsavedVersion(files, target, saved).catch(() => undefined))) ?? saved;
    }),
  );
  const missing = new Set(paths.flatMap((target) => missingFolders(path.dirname(target))));
  return () => {
    const found: Difference & { bytes: number } = { files: [], folders: [], uncovered: [], bytes: 0 };
    for (const [index, target] of paths.entries()) {
      const [from, to] = [before[index], savedVersionIfAny(files, target)];
      if (to?.hash === onDisk[index]?.hash && to?.mode === onDisk[index]?.mode) continue;
      if (!from || !to)
        found.uncovered.push({ path: target, folder: false, reason: REASONS.unreadable, ignored: false });
      else if (from.hash !== to.hash || from.mode !== to.mode) found.files.push(changeOf(target, from, to));
      found.bytes += sizeOnDisk(statOf(target)?.size ?? 1);
    }
    for (const folder of missing) {
      const stats = statOf(folder);
      if (stats?.isDirectory()) found.folders.push({ path: folder, change: 'create', mode: stats.mode });
    }
    return found;
  };
}

function missingFolders(folder: string): string[] {
  return statOf(folder) || path.dirname(folder) === folder ? [] : [folder, ...missingFolders(path.dirname(folder))];
}
