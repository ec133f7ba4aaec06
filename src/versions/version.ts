import { constants, type Stats } from 'node:fs';
import * as z from 'zod';

/** What stands at a path; `undefined` is nothing. `mode` is as `stat` gives it. A folder has no `hash`. */
export const Version = z.object({ hash: z.string().optional(), mode: z.number() });
export type Version = z.infer<typeof Version>;

const hasType = (version: Version | undefined, type: number): boolean =>
  ((version?.mode ?? 0) & constants.S_IFMT) === type;

export const isFile = (version: Version | undefined): boolean => hasType(version, constants.S_IFREG);
export const isFolder = (version: Version | undefined): boolean => hasType(version, constants.S_IFDIR);

export function same(a: Version | undefined, b: Version | undefined): boolean {
  return a?.hash === b?.hash && a?.mode === b?.mode;
}

/** Without the setgid bit, which a folder inherits from wherever it is made. */
export function folderVersion({ mode }: Pick<Stats, 'mode'>): Version {
  return { mode: constants.S_IFDIR | (mode & 0o777) };
}
