// Facts that one Belay process posts for all the others. A posting holds until it is withdrawn or its process ends.
import { rmSync } from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { namesIn, readCache, stateFile } from './files';
import { isAlive, keepFresh, newMark } from './lock';

export interface Postings<T> {
  /** Throws a `StorageError`. */
  post(data: T): { name: string; withdraw: () => void };
  /** By name. */
  read(): Map<string, T>;
}

export function postings<T>(home: string, topic: string, schema: z.ZodType<T>): Postings<T> {
  const folder = path.join(home, 'running', topic);
  return {
    post(data) {
      const name = `${newMark()}.json`;
      const file = path.join(folder, name);
      stateFile(file, 1, schema).write(data);
      const stop = keepFresh(file);
      return {
        name,
        withdraw() {
          stop();
          rmSync(file, { force: true });
        },
      };
    },
    read() {
      const found = new Map<string, T>();
      for (const name of namesIn(folder)) {
        const file = path.join(folder, name);
        if (!isAlive(name, file)) rmSync(file, { force: true });
        const data = name.endsWith('.json') ? readCache(stateFile(file, 1, schema)) : undefined;
        if (data !== undefined) found.set(name, data);
      }
      return found;
    },
  };
}

/** The files of a workspace that a running sandbox hides or keeps read-only by a mount on the file itself. */
export function mountPostings(home: string): Postings<string[]> {
  return postings(home, 'mounts', z.array(z.string()));
}

export function mountedFiles(home: string): Set<string> {
  return new Set([...mountPostings(home).read().values()].flat());
}
