// The throwaway copy that a replay works in, and how it follows the recording's files.
import { chmodSync, mkdirSync, rmdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { escapeRegExp } from '../../common/text';
import type { ChangedFile } from '../../protocol/changes';
import type { Environment } from '../../protocol/environment';
import type { Logged } from '../../protocol/events';
import type { Blobs } from '../../protocol/journal';
import type { Root } from '../../protocol/workspace';
import { isLink } from '../../versions/version';
import { isInside, outermost, realPath } from '../../workspace/paths';
import { copyTree } from '../copy-tree';

export class Copy {
  readonly roots: [Root, ...Root[]];
  /** The names of the files whose recorded content is no longer stored. */
  readonly lost = new Set<string>();
  /** Each folder that lies in no other, and its copy. */
  private readonly pairs: [string, string][];

  constructor(
    originals: readonly [string, ...string[]],
    private readonly scratch: string,
    private readonly snapshots: Blobs,
  ) {
    this.pairs = outermost(originals).map((root, index) => [
      root,
      path.join(scratch, `copy${index}`, path.basename(root)),
    ]);
    const rootOf = (root: string): Root => ({ name: path.basename(root), path: this.inward(root) });
    this.roots = [rootOf(originals[0]), ...originals.slice(1).map(rootOf)];
  }

  /** Copies the workspace as it is now, and takes back all that the conversation did to it. */
  async make(events: readonly Logged[], { roots, home }: Environment, signal: AbortSignal): Promise<void> {
    for (const [from, to] of this.pairs) {
      // The workspace may have been moved, with its records, since the conversation.
      const source = to === this.roots[0].path ? roots[0].path : from;
      await copyTree(source, to, { skip: [realPath(home), this.scratch], signal });
    }
    this.rewind(events);
    const folders = events.flatMap((event) => (event.type === 'files_changed' && event.folders) || []);
    const first = [...new Map(folders.reverse().map((folder) => [folder.path, folder])).values()];
    for (const { path: original, change } of first.sort((a, b) => b.path.length - a.path.length)) {
      const folder = this.locate(original);
      try {
        if (folder && change === 'create') rmdirSync(folder);
        else if (folder) mkdirSync(folder, { recursive: true });
      } catch {
        // The user has put files of their own there since, or removed it.
      }
    }
  }

  /** Sets each file that these events changed to what it was before the first of them. */
  rewind(events: readonly Logged[]): void {
    const first = new Map(
      events
        .flatMap(filesOf)
        .reverse()
        .map((file) => [file.path, file]),
    );
    for (const file of first.values()) this.put(file, file.before, file.beforeMode);
  }

  apply(events: readonly Logged[]): void {
    for (const file of events.flatMap(filesOf)) this.put(file, file.after, file.afterMode);
  }

  /** A value with the workspace's paths, wherever its text has them, turned into the copy's. */
  inward<T>(value: T): T {
    return translate(value, this.pairs);
  }

  outward<T>(value: T): T {
    return translate(
      value,
      this.pairs.map(([from, to]) => [to, from]),
    );
  }

  private put(file: ChangedFile, hash: string | undefined, mode: number | undefined): void {
    const target = this.locate(file.path);
    if (!target) return;
    if (hash !== undefined && !this.snapshots.has(hash)) return void this.lost.add(file.name);
    try {
      rmSync(target, { recursive: true, force: true });
      if (hash === undefined) return;
      mkdirSync(path.dirname(target), { recursive: true });
      const content = this.snapshots.get(hash);
      if (isLink({ mode: mode ?? 0 })) symlinkSync(this.inward(content.toString()), target);
      else writeFileSync(target, content, { flag: 'wx' });
      if (mode !== undefined && !isLink({ mode })) chmodSync(target, mode & 0o777);
    } catch {
      if (hash !== undefined) this.lost.add(file.name);
    }
  }

  /** `undefined` unless the place is truly in the copy: a link on the way may lead to the user's own files. */
  private locate(original: string): string | undefined {
    const pair = this.pairs.find(([from]) => isInside(from, original) && from !== original);
    if (!pair) return undefined;
    const target = path.join(pair[1], path.relative(pair[0], original));
    const parent = realPath(path.dirname(target));
    return isInside(pair[1], parent) ? path.join(parent, path.basename(target)) : undefined;
  }
}

function filesOf(event: Logged): ChangedFile[] {
  if (event.type === 'files_changed') return [...event.files, ...(event.byproducts ?? [])];
  return event.type === 'files_restored' ? event.files : [];
}

/** Whole paths only: `/app` is not in `/app2` or `src/app`. */
function translate<T>(value: T, pairs: readonly [string, string][]): T {
  const to = new Map(pairs);
  const paths = [...to.keys()].map(escapeRegExp);
  const pattern = new RegExp(`(?<![\\p{L}\\d_.~-])(?:${paths.join('|')})(?![\\p{L}\\d_-]|\\.\\w)`, 'gu');
  const replace = (_key: string, item: unknown): unknown =>
    typeof item === 'string' ? item.replace(pattern, (from) => to.get(from) ?? from) : item;
  return JSON.parse(JSON.stringify(value, replace)) as T;
}
