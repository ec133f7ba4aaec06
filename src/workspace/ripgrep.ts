import path from 'node:path';

export function ripgrepPath(assets: string): string {
  return path.join(assets, 'bin', process.platform === 'win32' ? 'rg.exe' : 'rg');
}

/** Hidden files but not `.git`; ignore files count without a repository too; the user's own configuration does not. */
export const WALK_FLAGS = ['--no-config', '--hidden', '--no-require-git', '--glob', '!.git'] as const;
