// Checkpoints of files whose names are known, which need no scan.
import path from 'node:path';
import type { Workspace } from '../../protocol/workspace';
import type { Snapshots } from '../snapshots';
import { LIMITS, REASONS } from './coverage';
import { contentOf, statOf } from './file-state';
import { changeOf, type Version } from './origin';
import { sizeOnDisk } from './quota';
import type { Difference } from './tree';

interface Needs {
  workspace: Workspace;
  snapshots: Snapshots;
}

/** `undefined` for what cannot be copied: a folder, a huge file, one that cannot be read. */
export function versionOnDisk(snapshots: Snapshots, target: string): Version | undefined {
  try {
    const stats = statOf(target);
    if (!stats) return {};
    if (stats.size > LIMITS.file || !(stats.isFile() || stats.isSymbolicLink())) return undefined;
    return { hash: snapshots.keep(contentOf(target, stats)), mode: stats.mode };
  } catch {
    return undefined;
  }
}

/** Copies the files now. The result copies them again, and tells the difference and about how much was stored. */
export async function watchNamed(
  needs: Needs,
  paths: readonly string[],
): Promise<() => Promise<Difference & { bytes: number }>> {
  const read = async (target: string): Promise<Version | undefined> => versionOnDisk(needs.snapshots, target);
  const before = await Promise.all(paths.map(read));
  const missing = new Set(paths.flatMap((target) => missingFolders(path.dirname(target))));
  return async () => {
    const found: Difference & { bytes: number } = { files: [], folders: [], uncovered: [], bytes: 0 };
    for (const [index, target] of paths.entries()) {
      const [from, to] = [before[index], await read(target)];
      if (!from || !to) found.uncovered.push({ path: target, folder: false, reason: REASONS.large, ignored: false });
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
