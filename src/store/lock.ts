import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync, utimes, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { codeOf } from '../common/errors';
import { sha256 } from './files';

const HEARTBEAT_MS = 5_000;
const STALE_MS = 20_000;

/** Process ids mean something only within one machine and one PID namespace. */
const here = sha256(os.hostname() + onLinux(() => readlinkSync('/proc/self/ns/pid'))).slice(0, 12);

export type Claim = { kind: 'held'; release: () => void } | { kind: 'taken'; pid: number };

/**
 * Claims `folder` for one writer. Each contender writes its own claim and then looks for others, so two can never
 * both win, and a dead process's claim is void at once. A claim is an empty file: it can be made on a full disk.
 */
export function claim(folder: string): Claim {
  const name = ['writer', here, process.pid, startOf(process.pid), randomBytes(4).toString('hex')].join('.');
  const mine = path.join(folder, name);
  writeFileSync(mine, '', { mode: 0o600 });
  for (const other of claimsOn(folder)) {
    if (other.file === mine) continue;
    rmSync(other.live ? mine : other.file, { force: true });
    if (other.live) return { kind: 'taken', pid: other.pid };
  }
  const heartbeat = setInterval(() => utimes(mine, new Date(), new Date(), () => undefined), HEARTBEAT_MS).unref();
  return {
    kind: 'held',
    release() {
      clearInterval(heartbeat);
      rmSync(mine, { force: true });
    },
  };
}

export function isClaimed(folder: string): boolean {
  return existsSync(folder) && claimsOn(folder).some(({ live }) => live);
}

function claimsOn(folder: string): { file: string; pid: number; live: boolean }[] {
  return readdirSync(folder)
    .filter((name) => name.startsWith('writer.'))
    .map((name) => {
      const [, place, pid, start] = name.split('.');
      const file = path.join(folder, name);
      return { file, pid: Number(pid), live: place === here ? isRunning(Number(pid), start) : isFresh(file) };
    });
}

function isFresh(file: string): boolean {
  return Date.now() - (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) < STALE_MS;
}

function isRunning(pid: number, start: string | undefined): boolean {
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (codeOf(error) !== 'EPERM') return false;
  }
  return startOf(pid) === start;
}

/** When the process began, which tells it from a later one with the same id. A zombie has ended. */
function startOf(pid: number): string {
  return onLinux(() => {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return fields[0] === 'Z' ? 'ended' : (fields[19] ?? '');
  });
}

function onLinux(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}
