// Recognises renames by content: pairs deleted files with the written files that have their lines, or most of them.
import path from 'node:path';
import type { ContentStore } from './snapshots';

/**
 * An edited file is the same file if it keeps this share of its lines. Less will do if it keeps its name in a new
 * folder.
 */
const MIN_SHARED = { otherName: 0.5, sameName: 0.2 };
/** With more pairs of deleted and new files than this, only those of the same name are compared by their lines. */
const MAX_PAIRS = 10_000;

/** A file with the content that it had when it was deleted, or that it was given. */
export interface Candidate<T> {
  of: T;
  path: string;
  hash: string;
  link: boolean;
  /** It was written over another file, so only the very same content makes it a rename. */
  replaces: boolean;
}

/** Each pair is an old name and a new one. No file is in two pairs. */
export function matchRenames<T>(
  content: Pick<ContentStore, 'has' | 'get'>,
  deleted: Candidate<T>[],
  written: Candidate<T>[],
): [T, T][] {
  const found: [T, T][] = [];
  const free = new Set([...deleted, ...written]);
  const tie = (source: Candidate<T>, target: Candidate<T>): void => {
    if (!free.has(source) || !free.has(target) || source.path === target.path) return;
    found.push([source.of, target.of]);
    for (const entry of [source, target]) free.delete(entry);
  };
  const left = (list: Candidate<T>[]): Candidate<T>[] => list.filter((entry) => free.has(entry));
  const linesOf = lineReader(content);
  const nameOf = (entry: Candidate<T>): string => path.basename(entry.path);

  for (const pair of pairs(deleted, written, (entry) => `${entry.hash} ${nameOf(entry)}`)) tie(...pair);
  // Empty files are all alike, so they are tied only by their name.
  for (const pair of pairs(left(deleted), left(written), ({ hash }) => hash)) if (linesOf(pair[0]).size) tie(...pair);
  const [sources, created] = [left(deleted), left(written).filter(({ replaces }) => !replaces)];
  const likely = pairs(sources, created, sources.length * created.length > MAX_PAIRS ? nameOf : () => '')
    .map(([source, target]) => ({ source, target, share: sharedLines(linesOf(source), linesOf(target)) }))
    .filter(
      ({ source, target, share }) => share >= MIN_SHARED[nameOf(source) === nameOf(target) ? 'sameName' : 'otherName'],
    )
    .filter(({ source, target }) => !source.link && !target.link);
  for (const { source, target } of likely.sort((a, b) => b.share - a.share)) tie(source, target);
  return found;
}

/** Each source with each target that has the same key. Where that would be too many, they are paired in order. */
function pairs<T>(
  sources: Candidate<T>[],
  targets: Candidate<T>[],
  keyOf: (entry: Candidate<T>) => string,
): [Candidate<T>, Candidate<T>][] {
  const byKey = grouped(targets, keyOf);
  return [...grouped(sources, keyOf)].flatMap(([key, group]) => {
    const others = byKey.get(key) ?? [];
    const all = group.length * others.length <= MAX_PAIRS;
    return group.flatMap((source, index) =>
      (all ? others : others.slice(index, index + 1)).map((target): [Candidate<T>, Candidate<T>] => [source, target]),
    );
  });
}

function grouped<T>(entries: Candidate<T>[], keyOf: (entry: Candidate<T>) => string): Map<string, Candidate<T>[]> {
  const groups = new Map(entries.map((entry): [string, Candidate<T>[]] => [keyOf(entry), []]));
  for (const entry of entries) groups.get(keyOf(entry))?.push(entry);
  return groups;
}

/** Reads each file once, and gives its distinct lines without their indentation. */
function lineReader(content: Pick<ContentStore, 'has' | 'get'>): (entry: { hash: string }) => Set<string> {
  const known = new Map<string, Set<string>>();
  return ({ hash }) => {
    let lines = known.get(hash);
    if (!lines) {
      const text = content.has(hash) ? content.get(hash).toString('latin1') : '';
      known.set(hash, (lines = new Set(text.match(/\S.*/g))));
    }
    return lines;
  };
}

function sharedLines(a: ReadonlySet<string>, b: ReadonlySet<string>): number {
  return [...a].filter((line) => b.has(line)).length / Math.max(a.size, b.size, 1);
}
