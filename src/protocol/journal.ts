import type { Event, Logged } from './events';

/** Content by its SHA-256, private to the user. */
export interface Blobs {
  put(content: Uint8Array | string): string;
  /** Throws a `StorageError` when the content is gone or damaged. */
  get(hash: string): Buffer;
  has(hash: string): boolean;
}

/** One conversation's append-only log. */
export interface Journal {
  readonly id: string;
  /** The conversation's own folder. */
  readonly folder: string;
  /** The real paths of the workspace's folders when the conversation began. */
  readonly roots: readonly string[];
  /** The same array throughout; it only grows. */
  readonly events: readonly Logged[];
  /** Large values that belong to the conversation. Redacted content only. */
  readonly blobs: Blobs;
  /** Written when it returns; `durable` also flushes it to the disk. Throws a `StorageError`. */
  append(event: Event, options?: { durable?: boolean }): Logged;
  /**
   * Makes this process the only writer until the returned function is called, and first reads what others have
   * logged. Throws a `StorageError` while another process is writing. Holds may nest.
   */
  hold(): () => void;
  subscribe(listener: (event: Logged) => void): () => void;
}
