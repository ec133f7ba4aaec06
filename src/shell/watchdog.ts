// One small shell that outlives this process: when its input closes, for whatever reason, it clears up what is listed.
import { spawn } from 'node:child_process';
import { Socket } from 'node:net';
import type { Writable } from 'node:stream';

const SCRIPT = `
while IFS= read -r g && IFS= read -r f; do groups=$g folders=$f; done
if [ -n "$groups" ]; then
  for group in $groups; do kill -s TERM -- "-$group"; done
  sleep 1
  for group in $groups; do kill -s KILL -- "-$group"; done
fi
set -f; IFS='\t'
for folder in $folders; do chmod -R u+rwx "$folder"; rm -rf -- "$folder"; done`;

const groups = new Set<number>();
const folders = new Set<string>();
let input: Writable | undefined;

/** Until the returned function is called, the process group ends when this process does. */
export function watchGroup(group: number): () => void {
  return watch(groups, group);
}

/** Until the returned function is called, the folder is removed when this process ends. */
export function watchFolder(folder: string): () => void {
  return /[\t\n]/.test(folder) || process.platform === 'win32' ? () => undefined : watch(folders, folder);
}

function watch<T>(list: Set<T>, item: T): () => void {
  list.add(item);
  report();
  return () => {
    if (list.delete(item)) report();
  };
}

function report(): void {
  input ??= start();
  input.write(`${[...groups].join(' ')}\n${[...folders].join('\t')}\n`);
}

function start(): Writable {
  const child = spawn('/bin/sh', ['-c', SCRIPT, 'belay-watchdog'], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:/run/current-system/sw/bin` },
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  // Each report holds the whole list, so the next one restores a watchdog that was lost.
  const lost = (): void => (input = undefined);
  child.on('error', lost).on('exit', lost).unref();
  if (child.stdin instanceof Socket) child.stdin.unref();
  return child.stdin.on('error', () => undefined);
}
