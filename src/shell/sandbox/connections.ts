import { execFile } from 'node:child_process';
import { readdir, readFile, readlink } from 'node:fs/promises';
import { promisify } from 'node:util';

/** Whether one of these processes has a TCP connection open from this local port. */
export async function hasConnection(pids: readonly number[], port: number): Promise<boolean> {
  if (process.platform !== 'linux') {
    const query = ['-nP', '-a', '-p', pids.join(), `-iTCP:${port}`];
    return pids.length > 0 && promisify(execFile)('/usr/sbin/lsof', query).then(Boolean, () => false);
  }
  const local = `:${port.toString(16).toUpperCase().padStart(4, '0')}`;
  for (const pid of pids) {
    // A process may end at any moment, and its files with it.
    const read = (table: string): Promise<string> => readFile(`/proc/${pid}/net/${table}`, 'latin1').catch(() => '');
    const rows = `${await read('tcp')}${await read('tcp6')}`.split('\n').map((row) => row.trim().split(/ +/));
    const sockets = rows.filter((row) => row[1]?.endsWith(local)).map((row) => `socket:[${row[9]}]`);
    for (const descriptor of sockets.length ? await readdir(`/proc/${pid}/fd`).catch(() => []) : []) {
      if (sockets.includes(await readlink(`/proc/${pid}/fd/${descriptor}`).catch(() => ''))) return true;
    }
  }
  return false;
}
