// What git tracks, which no ignore rule applies to.
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { stampOf, statOf } from '../workspace/file-state';
import { foldersAbove } from '../workspace/paths';

const MAX_OUTPUT = 500_000_000;
const DEADLINE_MS = 10_000;

/** By repository. `paths` holds the files and their folders, and is read again when the index has changed. */
const listed = new Map<string, { index: string; stamp?: string; paths: Set<string> }>();

/** Whether the user's repository tracks `target`, or a file below it. Without a working git, nothing is tracked. */
export function isTracked(target: string): boolean {
  const top = foldersAbove(target).find((folder) => statOf(path.join(folder, '.git')));
  if (top === undefined) return false;
  let known = listed.get(top);
  const index = known?.index ?? path.resolve(top, git(top, 'rev-parse', '--git-path', 'index').trim() || '.git/index');
  const stats = statOf(index);
  const stamp = stats && stampOf(stats);
  if (!known || known.stamp !== stamp) {
    known = { index, stamp, paths: new Set() };
    for (const name of git(top, 'ls-files', '-z').split('\0')) {
      for (let each = name; each && each !== '.' && !known.paths.has(each); each = path.posix.dirname(each))
        known.paths.add(each);
    }
    listed.set(top, known);
  }
  return known.paths.has(path.relative(top, target));
}

function git(top: string, ...args: string[]): string {
  try {
    // The repository's configuration can name any program as its file monitor, and this runs outside the sandbox.
    return execFileSync('git', ['-C', top, '--no-optional-locks', '-c', 'core.fsmonitor=false', ...args], {
      cwd: path.parse(top).root,
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'ignore'],
      maxBuffer: MAX_OUTPUT,
      timeout: DEADLINE_MS,
    });
  } catch {
    return '';
  }
}
