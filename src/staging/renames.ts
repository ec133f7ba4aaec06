// A rename is two entries in the layer: the old name's deletion, and the new name's content. They are tied together, so
// that the user sees and decides them as one. A patch says what it renames. A command does not, so its renames are
// recognised by their content.
import path from 'node:path';
import { isFolder, isLink } from '../versions/version';
import type { Layer, LayerEntry } from './layer';

/**
 * An edited file is the same file if it keeps this share of its lines. Less will do if it keeps its name in a new
 * folder.
 */
const MIN_SHARED = { otherName: 0.5, sameName: 0.2 };
/** With more pairs of deleted and new files than this, only those of the same name are compared by their lines. */
const MAX_PAIRS = 10_000;

/** The deleted and written files that were last compared in vain. */
const compared = new WeakMap<Layer, string>();

/** The entry of the old name, if `entry` is the new name of a renamed file. */
export function sourceOf(layer: Layer, entry: LayerEntry | undefined): LayerEntry | undefined {
  const source = entry?.movedFrom && isWritten(entry) ? layer.entries.get(entry.movedFrom) : undefined;
  return source && isDeleted(source) ? source : undefined;
}

/** For each renamed file's old path, the entry of its new name. */
export function renamesOf(layer: Layer): Map<string, LayerEntry> {
  const renames = new Map<string, LayerEntry>();
  for (const entry of layer.entries.values()) {
    const source = sourceOf(layer, entry);
    if (source && renames.has(source.path)) entry.movedFrom = undefined;
    else if (source) renames.set(source.path, entry);
  }
  return renames;
}

/** Ties deleted files to the written files that have their content, or most of it. A tie lasts through later edits. */
export function findRenames(layer: Layer): void {
  const renames = renamesOf(layer);
  const entries = [...layer.entries.values()];
  const deleted = entries.filter((entry) => isDeleted(entry) && !renames.has(entry.path));
  const written = deleted.length ? entries.filter((entry) => isWritten(entry) && !sourceOf(layer, entry)) : [];
  const key = JSON.stringify([deleted, written]);
  if (!written.length || compared.get(layer) === key) return;
  compared.set(layer, key);

  const free = new Set([...deleted, ...written]);
  const tie = (source: LayerEntry, target: LayerEntry): void => {
    if (!free.has(source) || !free.has(target)) return;
    target.movedFrom = source.path;
    for (const entry of [source, target]) free.delete(entry);
    compared.delete(layer);
  };
  const left = (list: LayerEntry[]): LayerEntry[] => list.filter((entry) => free.has(entry));
  const linesOf = lineReader(layer);
  const nameOf = (entry: LayerEntry): string => path.basename(entry.path);

  for (const pair of pairs(deleted, written, (entry) => `${hashOf(entry)} ${nameOf(entry)}`)) tie(...pair);
  // Empty files are all alike, so they are tied only by their name.
  for (const pair of pairs(left(deleted), left(written), hashOf)) if (linesOf(pair[0]).size) tie(...pair);
  const [sources, created] = [left(deleted), left(written).filter(({ base }) => !base)];
  const likely = pairs(sources, created, sources.length * created.length > MAX_PAIRS ? nameOf : () => '')
    .map(([source, target]) => ({ source, target, share: sharedLines(linesOf(source), linesOf(target)) }))
    .filter(
      ({ source, target, share }) => share >= MIN_SHARED[nameOf(source) === nameOf(target) ? 'sameName' : 'otherName'],
    )
    .filter(({ source, target }) => !isLink(source.base) && !isLink(target.staged));
  for (const { source, target } of likely.sort((a, b) => b.share - a.share)) tie(source, target);
}

function isDeleted({ base, staged }: LayerEntry): boolean {
  return !!base?.hash && !staged;
}

function isWritten({ base, staged }: LayerEntry): boolean {
  return !!staged?.hash && staged.hash !== base?.hash && !isFolder(base);
}

function hashOf({ staged, lastHash, base }: LayerEntry): string {
  return staged?.hash ?? lastHash ?? base?.hash ?? '';
}

/** Each source with each target that has the same key. Where that would be too many, they are paired in order. */
function pairs(
  sources: LayerEntry[],
  targets: LayerEntry[],
  keyOf: (entry: LayerEntry) => string,
): [LayerEntry, LayerEntry][] {
  const byKey = grouped(targets, keyOf);
  return [...grouped(sources, keyOf)].flatMap(([key, group]) => {
    const others = byKey.get(key) ?? [];
    const all = group.length * others.length <= MAX_PAIRS;
    return group.flatMap((source, index) =>
      (all ? others : others.slice(index, index + 1)).map((target): [LayerEntry, LayerEntry] => [source, target]),
    );
  });
}

function grouped(entries: LayerEntry[], keyOf: (entry: LayerEntry) => string): Map<string, LayerEntry[]> {
  const groups = new Map(entries.map((entry): [string, LayerEntry[]] => [keyOf(entry), []]));
  for (const entry of entries) groups.get(keyOf(entry))?.push(entry);
  return groups;
}

/** Reads each file once, and gives its distinct lines without their indentation. */
function lineReader(layer: Layer): (entry: LayerEntry) => Set<string> {
  const known = new Map<string, Set<string>>();
  return (entry) => {
    const hash = hashOf(entry);
    let lines = known.get(hash);
    if (!lines) {
      const text = layer.content.has(hash) ? layer.content.get(hash).toString('latin1') : '';
      known.set(hash, (lines = new Set(text.match(/\S.*/g))));
    }
    return lines;
  };
}

function sharedLines(a: ReadonlySet<string>, b: ReadonlySet<string>): number {
  return [...a].filter((line) => b.has(line)).length / Math.max(a.size, b.size, 1);
}
