// The staging layer as it is stored: which paths differ from the user's files, and the content of both sides.
import { existsSync, rmSync } from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import type { Blobs } from '../protocol/journal';
import { blobFile, openBlobs } from '../store/blobs';
import { stateFile, type StateFile } from '../store/files';
import { same, Version } from '../versions/version';
import { stampOf, statOf } from '../workspace/file-state';
import { foldersAbove } from '../workspace/paths';

const Entry = z.object({
  path: z.string(),
  base: Version.optional(),
  staged: Version.optional(),
  /** A command made some of the change, so the user has not been shown it. */
  unseen: z.boolean().optional(),
  /** The user's file changed while that command ran, so what the change was made from is not known. */
  raced: z.boolean().optional(),
});
export type Entry = z.infer<typeof Entry>;

/** What commands did to something ignored or huge. Its content is in the overlay's upper folder alone. */
export const Output = z.object({
  path: z.string(),
  change: z.enum(['write', 'delete']),
  folder: z.boolean(),
  /** What of the user's is gone from it because a folder above it was made anew. */
  hides: z.array(z.string()).optional(),
  /** When it was first staged. What the user has changed there since then is kept. */
  since: z.number(),
});
export type Output = z.infer<typeof Output>;

const Stored = z.object({ entries: z.array(Entry), outputs: z.array(Output) });

export class Layer {
  entries = new Map<string, Entry>();
  outputs = new Map<string, Output>();
  readonly content: Blobs;
  /** Holds an apply's plan while that runs. */
  readonly applyFile: string;
  private readonly file: string;
  private readonly state: StateFile<z.infer<typeof Stored>>;
  private stamp?: string;

  constructor(readonly folder: string) {
    this.file = path.join(folder, 'layer.json');
    this.applyFile = path.join(folder, 'apply.json');
    this.state = stateFile(this.file, 1, Stored);
    this.content = openBlobs(path.join(folder, 'content'));
  }

  get empty(): boolean {
    return !this.entries.size && !this.outputs.size;
  }

  /** Whether the disk has a layer, which another process may have stored since `load`. */
  get stored(): boolean {
    return existsSync(this.file);
  }

  /** Whether an apply is running, or was cut short. */
  get applying(): boolean {
    return existsSync(this.applyFile);
  }

  /** Whether there is more than outputs and the folders that hold them. */
  get pending(): boolean {
    const entries = [...this.entries.values()];
    if (entries.some(({ base, staged }) => base?.hash ?? staged?.hash)) return true;
    const holding = new Set([...this.outputs.keys()].flatMap(foldersAbove));
    return entries.some((entry) => !holding.has(entry.path));
  }

  /** Reads what another process has stored, or with `again`, drops what was not saved. Throws a `StorageError`. */
  load({ again = false } = {}): void {
    const stamp = this.stampNow();
    if (stamp === this.stamp && !again) return;
    const { entries = [], outputs = [] } = this.state.read() ?? {};
    this.entries = new Map(entries.map((entry) => [entry.path, entry]));
    this.outputs = new Map(outputs.map((output) => [output.path, output]));
    this.stamp = stamp;
  }

  save(): void {
    if (this.empty) rmSync(this.file, { force: true });
    else this.state.write({ entries: [...this.entries.values()], outputs: [...this.outputs.values()] });
    this.stamp = this.stampNow();
  }

  /** The entries of the folders above `target`, nearest first. */
  above(target: string): Entry[] {
    return foldersAbove(target).flatMap((folder) => this.entries.get(folder) ?? []);
  }

  /** An entry that changes nothing is dropped. */
  set(entry: Entry): void {
    if (same(entry.base, entry.staged)) this.entries.delete(entry.path);
    else this.entries.set(entry.path, entry);
  }

  contentFile(hash: string): string {
    return blobFile(path.join(this.folder, 'content'), hash);
  }

  private stampNow(): string | undefined {
    const stats = statOf(this.file);
    return stats && stampOf(stats);
  }
}
