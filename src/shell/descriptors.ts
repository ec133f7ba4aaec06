// Whoever started this process may have left files or sockets open in it. Node would pass them on to each child,
// where they would be a way out of the sandbox.
import type { IOType } from 'node:child_process';
import { openSync, readdirSync, readFileSync } from 'node:fs';
import { attempt } from '../common/errors';

export type Stdio = (IOType | 'ipc' | number)[];

const CLOSE_ON_EXEC = 0o2000000;
let inherited: { descriptors: number[]; nothing: number } | undefined;

/** `stdio`, with /dev/null in the place of each such descriptor. */
export function withoutInherited(stdio: Stdio): Stdio {
  if (process.platform !== 'linux') return stdio;
  const { descriptors, nothing } = (inherited ??= {
    descriptors: findInherited(),
    nothing: openSync('/dev/null', 'r'),
  });
  return Array.from({ length: Math.max(stdio.length - 1, ...descriptors) + 1 }, (_, descriptor) => {
    const given = stdio[descriptor] ?? 'ignore';
    return given === 'ignore' && descriptors.includes(descriptor) ? nothing : given;
  });
}

function findInherited(): number[] {
  return readdirSync('/proc/self/fdinfo')
    .map(Number)
    .filter((descriptor) => {
      const info = attempt(() => readFileSync(`/proc/self/fdinfo/${descriptor}`, 'latin1'));
      if (descriptor <= 2 || info === undefined) return false;
      const [, flags = '0'] = /^flags:\s*(\d+)/m.exec(info) ?? [];
      return (parseInt(flags, 8) & CLOSE_ON_EXEC) === 0;
    });
}
