// Looks at paths that are often missing, without the cost of an exception for each.
import { lstatSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs';

const MAX_TEXT = 1 << 20;

export function attempt<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

export function statOf(file: string): Stats | undefined {
  return attempt(() => statSync(file, { throwIfNoEntry: false }));
}

export function linkStatOf(file: string): Stats | undefined {
  return attempt(() => lstatSync(file, { throwIfNoEntry: false }));
}

/** The real paths of those that exist, each once. */
export function existing(files: readonly string[]): string[] {
  return [...new Set(files.flatMap((file) => (statOf(file) && attempt(() => realpathSync.native(file))) ?? []))];
}

/** Empty for anything but a small regular file: a command can put a pipe where a file is expected. */
export function textOf(file: string): string {
  const stats = statOf(file);
  return (
    (stats?.isFile() && stats.size <= MAX_TEXT && attempt(() => readFileSync(file, 'utf8').replace(/^\uFEFF/, ''))) ||
    ''
  );
}

export function namesIn(folder: string, kind: 'folders' | 'all' = 'all'): string[] {
  const entries = (statOf(folder) && attempt(() => readdirSync(folder, { withFileTypes: true }))) ?? [];
  return entries.filter((entry) => kind === 'all' || entry.isDirectory()).map(({ name }) => name);
}
