import { execFileSync } from 'node:child_process';
import { writeFiles } from './folders';

/** Makes `cwd` a repository on the branch `main`. `commit` writes these files, and commits everything. */
export function initRepository(cwd: string) {
  const identity = ['-c', 'user.name=t', '-c', 'user.email=t@t', '-c', 'commit.gpgsign=false'];
  const git = (...args: string[]) => execFileSync('git', [...identity, ...args], { cwd, encoding: 'utf8' });
  git('init', '-q', '-b', 'main');
  const commit = (files = {}) => {
    writeFiles(cwd, files);
    git('add', '-A');
    git('commit', '-q', '-m', 'A commit');
  };
  return { git, commit };
}
