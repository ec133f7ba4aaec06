import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, rmSync, writeSync } from 'node:fs';
import path from 'node:path';
import { makePrivateFolder } from '../store/files';

export const HEAD_BYTES = 16 << 20;
export const TAIL_BYTES = 1 << 20;

/**
 * A command's output, in bounded space: the end in memory and, when that is not all, the start in a file. The file
 * has no name, so nothing else can open it and a crash leaves nothing behind.
 */
export class JobOutput {
  total = 0;
  /** Called after each chunk, while the last megabyte can still be read. */
  onGrowth?: () => void;
  private head = 0;
  private file: number | undefined;
  private ring = Buffer.alloc(0);

  constructor(private readonly folder: string) {}

  /** The bytes that were not kept, if any. */
  get gap(): { from: number; to: number } | undefined {
    return this.head < this.tailStart ? { from: this.head, to: this.tailStart } : undefined;
  }

  private get tailStart(): number {
    return Math.max(0, this.total - TAIL_BYTES);
  }

  append(chunk: Buffer): void {
    const total = this.total + chunk.length;
    if (total > TAIL_BYTES && this.total <= TAIL_BYTES) this.spill(this.ring.subarray(0, this.total));
    if (total > TAIL_BYTES && this.head === this.total) this.spill(chunk.subarray(0, HEAD_BYTES - this.head));
    if (this.ring.length < Math.min(total, TAIL_BYTES)) {
      this.ring = Buffer.concat([this.ring], Math.min(total * 2, TAIL_BYTES));
    }
    const end = chunk.subarray(-TAIL_BYTES);
    const copied = end.copy(this.ring, (total - end.length) % TAIL_BYTES);
    end.copy(this.ring, 0, copied);
    this.total = total;
    this.onGrowth?.();
  }

  /** The range must not touch the gap. */
  read(from: number, to: number): Buffer {
    const bytes = Buffer.alloc(to - from);
    let at = from;
    if (this.file !== undefined && at < this.head)
      at += readSync(this.file, bytes, 0, Math.min(to, this.head) - at, at);
    while (at < to) at += this.ring.copy(bytes, at - from, at % TAIL_BYTES);
    return bytes;
  }

  /** Gives up the file. */
  close(): void {
    if (this.file !== undefined) closeSync(this.file);
    this.file = undefined;
    this.head = 0;
  }

  /** A full disk makes the gap wider; the command goes on. */
  private spill(bytes: Buffer): void {
    try {
      if (this.file === undefined) {
        makePrivateFolder(this.folder);
        const name = path.join(this.folder, `output-${randomUUID()}`);
        this.file = openSync(name, 'wx+', 0o600);
        rmSync(name);
      }
      if (bytes.length > 0) this.head += writeSync(this.file, bytes, 0, bytes.length, this.head);
    } catch {
      return;
    }
  }
}
