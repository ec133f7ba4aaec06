// Working memory: a conversation's entries live in its log, the workspace's in Belay's home.
import path from 'node:path';
import * as z from 'zod';
import { Refusal, StorageError } from '../common/errors';
import type { Environment } from '../protocol/environment';
import type { Journal } from '../protocol/journal';
import { MemoryEntry, type MemoryScope } from '../protocol/state';
import { stateFile } from '../store/files';
import { workspaceHome } from '../store/home';
import { stateOf, withEntry } from './state';

/** One scope's entries. */
export interface Memory {
  list(): readonly MemoryEntry[];
  nextId(): string;
  /** Without `entry`, deletes. The caller has redacted the text. */
  put(id: string, entry?: MemoryEntry): void;
}

export function scopeOf(id: string): MemoryScope {
  return id.startsWith('w') ? 'workspace' : 'conversation';
}

export function conversationMemory(journal: Journal, by: 'model' | 'user'): Memory {
  return {
    list: () => stateOf(journal.events).memory,
    nextId() {
      const used = journal.events.flatMap((event) => (event.type === 'memory_changed' ? event.id : []));
      return `m${used.reduce((last, id) => Math.max(last, Number(id.slice(1))), 0) + 1}`;
    },
    put: (id, entry) => void journal.append({ type: 'memory_changed', id, entry, by }, { durable: true }),
  };
}

const Stored = z.object({ last: z.int(), entries: z.array(MemoryEntry) });

/** Read from the disk each time, so that a deletion holds in every window at once. Throws a `Refusal`. */
export function workspaceMemory(environment: Pick<Environment, 'home' | 'roots'>): Memory {
  const file = stateFile(path.join(workspaceHome(environment), 'memory.json'), 1, Stored);
  const read = (): z.infer<typeof Stored> => refusing(() => file.read()) ?? { last: 0, entries: [] };
  return {
    list: () => read().entries,
    nextId: () => `w${read().last + 1}`,
    put(id, entry) {
      const { last, entries } = read();
      refusing(() => file.write({ last: Math.max(last, Number(id.slice(1))), entries: withEntry(entries, id, entry) }));
    },
  };
}

/** Turns a `StorageError` into a refusal. Only a failure to write the log or a checkpoint should end the turn. */
function refusing<T>(action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw error instanceof StorageError ? new Refusal('memory_unavailable', error.message) : error;
  }
}

/** For a reader that goes on without the entries when they cannot be read. */
export function tryList(memory: Memory): { entries: readonly MemoryEntry[]; problem?: string } {
  try {
    return { entries: memory.list() };
  } catch (error) {
    if (error instanceof Refusal) return { entries: [], problem: error.message };
    throw error;
  }
}
