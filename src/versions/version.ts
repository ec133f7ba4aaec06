// What stands at a path at one moment, and a change from one such version to another.
import { constants, type Stats } from 'node:fs';
import * as z from 'zod';
import type { ChangedFile } from '../protocol/changes';

/**
 * A file, a link or a folder. Where nothing stands, the version is `undefined`. `hash` names a file's bytes or a link's
 * target in a content store, and a folder has none. `mode` is as `stat` gives it.
 */
export const Version = z.object({ hash: z.string().optional(), mode: z.number() });
export type Version = z.infer<typeof Version>;

export const Change = z.object({ path: z.string(), from: Version.optional(), to: Version.optional() });
export type Change = z.infer<typeof Change>;

const typeOf = (version: Version | undefined): number => (version?.mode ?? 0) & constants.S_IFMT;

export const isFile = (version: Version | undefined): boolean => typeOf(version) === constants.S_IFREG;
export const isFolder = (version: Version | undefined): boolean => typeOf(version) === constants.S_IFDIR;
export const isLink = (version: Version | undefined): boolean => typeOf(version) === constants.S_IFLNK;

export function same(a: Version | undefined, b: Version | undefined): boolean {
  return a?.hash === b?.hash && a?.mode === b?.mode;
}

/** Like `same`, but the permissions may differ. */
export function sameContent(a: Version | undefined, b: Version | undefined): boolean {
  return a?.hash === b?.hash && typeOf(a) === typeOf(b);
}

/** Without the setgid bit, which a folder inherits from wherever it is made. */
export function folderVersion({ mode }: Pick<Stats, 'mode'>): Version {
  return { mode: constants.S_IFDIR | (mode & 0o777) };
}

/** A change in the form that the log stores. The log lists folders apart, so here a folder counts as no file. */
export function toLogged({ path, from, to }: Change): Omit<ChangedFile, 'name'> {
  return {
    path,
    ...(from?.hash && { before: from.hash, beforeMode: from.mode }),
    ...(to?.hash && { after: to.hash, afterMode: to.mode }),
  };
}

export function fromLogged({ path, before, beforeMode, after, afterMode }: Omit<ChangedFile, 'name'>): Change {
  const version = (hash: string | undefined, mode = constants.S_IFREG | 0o644): Version | undefined =>
    hash === undefined ? undefined : { hash, mode };
  return { path, from: version(before, beforeMode), to: version(after, afterMode) };
}

/** For each path, one change from before its first to after its last. */
export function netChanges(changes: readonly Change[]): Change[] {
  const net = new Map<string, Change>();
  for (const { path, from, to } of changes)
    net.set(path, { path, from: net.has(path) ? net.get(path)?.from : from, to });
  return [...net.values()].filter(({ from, to }) => !same(from, to));
}
