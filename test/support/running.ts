import { execFileSync } from 'node:child_process';

/** How many processes have `marker` in their command line. */
export function processesWith(marker: string) {
  return execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(marker)).length;
}
