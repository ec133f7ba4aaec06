// The user's files as versions in the layer's store.
import type { Stats } from 'node:fs';
import path from 'node:path';
import { Refusal, StorageError } from '../common/errors';
import type { Environment } from '../protocol/environment';
import type { Workspace } from '../protocol/workspace';
import { sha256 } from '../store/files';
import { LIMITS } from '../undo/coverage';
import { decode, unsavedVersion, type Files } from '../versions/files';
import { folderVersion, isFile, type Version } from '../versions/version';
import type { Decoded } from '../workspace/encoding';
import { contentOf, stampOf, statOf } from '../workspace/file-state';
import { realPath } from '../workspace/paths';
import type { Layer } from './layer';

/** A file this young could be written again without its times changing. */
export const RACY_MS = 25;

export class Originals {
  /** For the functions that undo also uses, with the layer's store in place of the snapshots. */
  readonly files: Files;
  private readonly seen = new Map<string, { stamp: string; hash: string }>();

  constructor(
    { roots, workspace }: Pick<Environment, 'roots'> & { workspace: Workspace },
    private readonly layer: Layer,
  ) {
    const { content } = layer;
    this.files = { roots, workspace, snapshots: { ...content, keep: (bytes) => content.put(bytes) } };
  }

  /** A path through a link names some other file, so nothing is there. */
  stat(target: string): Stats | undefined {
    const stats = statOf(target);
    return stats && realPath(path.dirname(target)) === path.dirname(target) ? stats : undefined;
  }

  /** What cannot be copied gets a hash with no content, which changes when the file does. */
  saved(target: string, stats = this.stat(target)): Version | undefined {
    if (!stats || stats.isDirectory()) return stats && folderVersion(stats);
    const [stamp, seen, { mode }] = [stampOf(stats), this.seen.get(target), stats];
    if (seen?.stamp === stamp && this.layer.content.has(seen.hash)) return { hash: seen.hash, mode };
    try {
      if (!isCopied(stats)) return { hash: sha256(stamp), mode };
      const hash = this.layer.content.put(contentOf(target, stats));
      if (Date.now() - stats.ctimeMs > RACY_MS) this.seen.set(target, { stamp, hash });
      return { hash, mode };
    } catch (error) {
      if (error instanceof StorageError) throw error;
      return { hash: sha256(stamp), mode };
    }
  }

  /** With the user's unsaved changes. `unsaved` spares asking the editor for them at each of many files. */
  async current(target: string, unsaved = this.files.workspace.unsaved()): Promise<Version | undefined> {
    const saved = this.saved(target);
    if (!saved || !unsaved.has(target) || !this.isStored(saved)) return saved;
    try {
      return { ...saved, ...(await unsavedVersion(this.files, target, saved)) };
    } catch (error) {
      // The buffer holds what the file's encoding cannot.
      if (error instanceof Refusal) return saved;
      throw error;
    }
  }

  isStored(version: Version | undefined): version is Required<Version> {
    return version?.hash !== undefined && this.layer.content.has(version.hash);
  }

  /** `undefined` for anything but a text file. */
  async decode(target: string, version: Version | undefined): Promise<Decoded | undefined> {
    return isFile(version) && this.isStored(version) ? decode(this.files, target, version.hash) : undefined;
  }
}

export function isCopied(stats: Stats): boolean {
  return (stats.isFile() || stats.isSymbolicLink()) && stats.size <= LIMITS.file;
}
