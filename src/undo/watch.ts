// Tells a scan where to look, so that a checkpoint in a large workspace costs what changed, not what exists.
// Only inotify will do: it queues an event before the write returns, and in one queue for all watches of a thread.
import { randomBytes } from 'node:crypto';
import { readFileSync, rmSync, statfsSync, watch, writeFileSync, type FSWatcher } from 'node:fs';
import path from 'node:path';
import { codeOf } from '../common/errors';
import { makePrivateFolder } from '../store/files';
import type { Suspects } from './scan';

/** ext4, btrfs, xfs, tmpfs, overlay, zfs and f2fs. On a shared file system, another machine's writes raise no event. */
const LOCAL_TYPES = [0xef53, 0x9123683e, 0x58465342, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010];
const MARKER_WAIT_MS = 500;

export interface Watch {
  /** Starts to report on the folder that is at this path now. */
  add(folder: string): void;
  /** Every path changed since the last call, or `undefined` when some may have been missed. */
  take(): Promise<Set<string> | undefined>;
  /** Drops every watch, before a scan that adds them all again. */
  clear(): void;
}

/** `undefined` where events cannot be relied on. `markers` is a folder outside the workspace. */
export function openWatch(roots: readonly string[], markers: string): Watch | undefined {
  const limits = inotifyLimits(roots);
  if (!limits) return undefined;
  const watchers = new Map<string, FSWatcher>();
  let changed = new Set<string>();
  let events = 0;
  let broken = false;

  const clear = (): void => {
    for (const watcher of watchers.values()) watcher.close();
    watchers.clear();
  };
  const giveUp = (): void => {
    broken = true;
    clear();
  };
  return {
    clear,
    add(folder) {
      if (broken) return;
      try {
        const watcher = watch(folder, (_kind, name) => {
          // An event about the folder itself comes under its own name, and only a root has no parent to report it.
          if (name === null || (name === path.basename(folder) && roots.includes(folder))) events = Infinity;
          else if (++events < limits.events) changed.add(path.join(folder, name));
        });
        watchers.get(folder)?.close();
        watchers.set(folder, watcher.on('error', giveUp));
        if (watchers.size > limits.watches || !isLocal(folder)) giveUp();
      } catch (error) {
        if (!['ENOENT', 'EACCES'].includes(codeOf(error) ?? '')) giveUp();
      }
    },
    async take() {
      const drained = !broken && (await drain(markers));
      // Node drops the kernel's notice of a full queue, but a queue that was full has delivered that many events.
      const taken = drained && !broken && events < limits.events ? changed : undefined;
      changed = new Set();
      events = 0;
      return taken;
    },
  };
}

/** Makes an event of our own and waits for it: every earlier one has then been delivered. */
async function drain(markers: string): Promise<boolean> {
  const name = `${randomBytes(6).toString('hex')}.tmp`;
  let watcher: FSWatcher | undefined;
  let timer: NodeJS.Timeout | undefined;
  try {
    // Lets queued events through first, so that the marker does not fall off a full queue.
    await new Promise(setImmediate);
    return await new Promise<boolean>((resolve) => {
      makePrivateFolder(markers);
      watcher = watch(markers, (_kind, seen) => seen === name && resolve(true)).on('error', () => resolve(false));
      timer = setTimeout(resolve, MARKER_WAIT_MS, false);
      writeFileSync(path.join(markers, name), '', { mode: 0o600 });
      rmSync(path.join(markers, name), { force: true });
    });
  } catch {
    return false;
  } finally {
    clearTimeout(timer);
    watcher?.close();
  }
}

function isLocal(folder: string): boolean {
  return LOCAL_TYPES.includes(statfsSync(folder).type);
}

/** Takes at most half of the user's watches, since the editor needs them too. */
function inotifyLimits(roots: readonly string[]): { events: number; watches: number } | undefined {
  const read = (name: string): number => Number(readFileSync(`/proc/sys/fs/inotify/${name}`, 'latin1'));
  try {
    if (process.platform !== 'linux' || !roots.every(isLocal)) return undefined;
    return { events: read('max_queued_events') / 2, watches: read('max_user_watches') / 2 };
  } catch {
    return undefined;
  }
}

export function suspectsUnder(root: string, paths: Iterable<string>): Suspects {
  const top = new Map<string, Suspects>();
  for (const target of paths) {
    if (target === root) return 'all';
    if (!target.startsWith(root + path.sep)) continue;
    const names = target.slice(root.length + 1).split(path.sep);
    let level: Suspects = top;
    for (const [index, name] of names.entries()) {
      if (level === 'all') break;
      const next: Suspects = index === names.length - 1 ? 'all' : (level.get(name) ?? new Map<string, Suspects>());
      level.set(name, next);
      level = next;
    }
  }
  return top;
}
