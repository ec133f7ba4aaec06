// To git, a tracked file that the sandbox hides looks deleted or emptied: `git diff` would print all that it held, and
// `git commit -a` would record the loss. So commands get an index in which git passes over those files. The user's own
// index never has the marks.
import { randomUUID } from 'node:crypto';
import { cpSync, rmSync } from 'node:fs';
import path from 'node:path';
import type { OverlayView } from '../../protocol/overlay';
import { tryLstat } from '../../store/look';
import { setSkipped, unskippedFiles, workTreeOf } from '../../workspace/git';
import { isBelow, isInside } from '../../workspace/paths';
import type { Launch } from '../process-tree';
import { repositories } from './git';
import { inView } from './overlay';
import type { SandboxProfile } from './profile';
import { shellQuote } from './quote';

const GIT_MS = 30_000;

export interface MarkedIndex {
  tree: string;
  index: string;
  /** Stands in for `index`. The caller removes it. */
  copy: string;
  /** The entries that have the mark in `copy` alone. */
  names: string[];
}

/** One for each of the workspace's repositories that tracks a hidden file. The copies are made in `folder`. */
export async function markHiddenEntries(
  profile: SandboxProfile,
  folder: string,
  views: readonly OverlayView[] = [],
): Promise<MarkedIndex[]> {
  const marked: MarkedIndex[] = [];
  for (const { tree, paths } of hiddenByTree(profile)) {
    const store = repositories(tree, '/')[0]?.stores.at(-1);
    if (!store) continue;
    const index = path.join(store, 'index');
    const seen = inView(views, index, 'here');
    if (!tryLstat(seen)?.isFile() || !tryLstat(path.dirname(seen))?.isDirectory()) continue;
    if (profile.hidden.some((file) => isInside(file, index))) continue;
    const copy = path.join(folder, `index-${randomUUID()}`);
    const call = { cwd: tree, timeout: GIT_MS, index: copy };
    try {
      copyIndex(seen, copy);
      const names = await unskippedFiles(call, paths);
      if (names.length) {
        await setSkipped(call, names, true);
        marked.push({ tree, index, copy, names });
        continue;
      }
    } catch {
      // The command may be the one that repairs the repository. The files are hidden from it either way.
    }
    rmSync(copy, { force: true });
  }
  return marked;
}

/** For a throwaway layer over `.git`, whose index is never kept: the command's own sandbox sets the marks first. */
export function markingFirst(launch: Launch, profile: SandboxProfile): Launch {
  const steps = hiddenByTree(profile).map(({ tree, paths }) => {
    const git = `git -C ${shellQuote(tree)} -c core.hooksPath=/dev/null --literal-pathspecs`;
    return `${git} ls-files -z -- ${paths.map(shellQuote).join(' ')} | ${git} update-index --skip-worktree -z --stdin`;
  });
  if (!steps.length) return launch;
  const script = `{ ${steps.join('; ')}; } </dev/null >/dev/null 2>&1; exec "$@"`;
  return { ...launch, file: '/bin/sh', args: ['-c', script, 'sh', launch.file, ...launch.args] };
}

function hiddenByTree({ roots, hidden }: SandboxProfile): { tree: string; paths: string[] }[] {
  const covered = hidden.filter((file) => !roots.some((root) => isInside(file, root)));
  return [...new Set(roots.flatMap((root) => workTreeOf(root) ?? []))]
    .map((tree) => ({ tree, paths: covered.filter((file) => isBelow(tree, file)) }))
    .filter(({ paths }) => paths.length);
}

/** Takes the marks off `written`, the regular file that a command left in the place of the copy. */
export async function unmark({ tree, copy, names }: MarkedIndex, written: string): Promise<void> {
  // Git would put its lock beside `written`, where the command may have left one.
  copyIndex(written, copy);
  await setSkipped({ cwd: tree, timeout: GIT_MS, index: copy }, names, false);
  rmSync(written);
  copyIndex(copy, written);
}

/** Git tells by an index's time which files may have changed just as it was written. */
export function copyIndex(from: string, to: string): void {
  cpSync(from, to, { preserveTimestamps: true });
}
