import { closeSync, constants, lstatSync, openSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { codeOf } from '../common/errors';

export function isLink(mode: number | undefined): boolean {
  return ((mode ?? 0) & constants.S_IFMT) === constants.S_IFLNK;
}

/** `undefined` when nothing is there. A link is not followed. */
export function statOf(target: string): Stats | undefined {
  try {
    return lstatSync(target, { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** A file's bytes, or a link's target. Never waits on a pipe that has taken the file's place since `stats`. */
export function contentOf(target: string, stats: Stats): Buffer {
  if (stats.isSymbolicLink()) return readlinkSync(target, 'buffer');
  const fd = openSync(target, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  try {
    return readFileSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** Changes whenever the file does. */
export function stampOf({ size, mtimeMs, ctimeMs, ino, mode }: Stats): string {
  return `${size} ${mtimeMs} ${ctimeMs} ${ino} ${mode}`;
}
