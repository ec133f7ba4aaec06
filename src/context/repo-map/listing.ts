import { spawn } from 'node:child_process';
import { ripgrepPath, WALK_FLAGS } from '../../workspace/ripgrep';

export const MAX_FILES = 50_000;
const MAX_MS = 10_000;
/** Never the project's own code, whether or not an ignore file says so. */
const FOREIGN = ['node_modules', '__pycache__', '.venv'].flatMap((name) => ['--glob', `!${name}`]);

/** The files under `root` that no ignore file excludes, relative and sorted. Past a limit, those found by then. */
export function listFiles(assets: string, root: string, signal: AbortSignal): Promise<string[]> {
  return new Promise((resolve, reject) => {
    const args = ['--files', '--null', '--path-separator', '/', ...WALK_FLAGS, ...FOREIGN];
    const child = spawn(ripgrepPath(assets), args, {
      cwd: root,
      stdio: ['ignore', 'pipe', 'ignore'],
      signal,
      windowsHide: true,
    });
    const timer = setTimeout(() => child.kill(), MAX_MS).unref();
    const files: string[] = [];
    let partial = '';
    child.stdout.setEncoding('utf8').on('data', (chunk: string) => {
      const names = (partial + chunk).split('\0');
      partial = names.pop() ?? '';
      files.push(...names);
      if (files.length >= MAX_FILES) child.kill();
    });
    child.on('error', reject).on('close', () => {
      clearTimeout(timer);
      resolve(files.slice(0, MAX_FILES).sort());
    });
  });
}
