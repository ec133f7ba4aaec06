import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { attempt } from '../common/errors';

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  name: string;
}

/** The machine's processes, without zombies. Linux is read directly, since small images have no `ps`. */
export async function listProcesses(): Promise<ProcessRow[]> {
  const lines = process.platform === 'linux' ? fromProc() : await fromPs();
  return lines.flatMap((line) => {
    const [, pid, name = '', state, parent, group] =
      /^\s*(\d+) +\(?(.*?)\)? +([A-Z])\S* +(\d+) +(\d+)/s.exec(line) ?? [];
    return pid && state !== 'Z' ? [{ pid: Number(pid), parent: Number(parent), group: Number(group), name }] : [];
  });
}

/** The members of `groups`, and their descendants in any group. */
export function treeOf(rows: readonly ProcessRow[], groups: readonly number[]): ProcessRow[] {
  const found = new Set(rows.filter((row) => groups.includes(row.group)));
  for (const { pid } of found) for (const row of rows) if (row.parent === pid) found.add(row);
  return [...found];
}

function fromProc(): string[] {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      const stat = attempt(() => readFileSync(`/proc/${pid}/stat`, 'latin1'));
      // A name may hold anything, so it is made one word before the line is split.
      return stat?.replace(/\((.*)\)/s, (_, name: string) => `(${name.replace(/\W/g, '_')})`) ?? [];
    });
}

function fromPs(): Promise<string[]> {
  return new Promise((resolve) => {
    const columns = ['pid', 'ucomm', 'state', 'ppid', 'pgid'].flatMap((name) => ['-o', `${name}=`]);
    execFile('/bin/ps', ['-A', ...columns], { maxBuffer: 1 << 24 }, (_, text) => resolve(text.split('\n')));
  });
}
