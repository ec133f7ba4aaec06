// Stages what commands have written. It reads the upper folder alone, so its cost is that of the changes.
import { readdirSync, type Stats } from 'node:fs';
import path from 'node:path';
import { codeOf, StorageError } from '../../protocol/errors';
import type { OverlayView } from '../../protocol/overlay';
import { isIgnored, ownRules, type Rules } from '../checkpoints/coverage';
import { stampOf, statOf } from '../checkpoints/file-state';
import type { Layer, Output } from './layer';
import { isCopied, RACY_MS, type Originals } from './originals';
import { identityOf, isWhiteout, readUpper, viewOf, type Upper } from './upper';
import { folderVersion, foldersAbove, isFolder, same, type Version } from './version';

export interface Mirror {
  layer: Layer;
  upper: Upper;
  originals: Originals;
  /** While the overlay is mounted. */
  readonly views?: readonly OverlayView[];
  /** Why a change to this file needs the user's eyes, if it does. */
  power: (path: string) => string | undefined;
}

/** The lengths of deeper paths are past what the system takes. */
const MAX_DEPTH = 200;
const matchers = new Map<string, Rules[number]>();

/** Returns whether the layer changed. */
export function harvest(mirror: Mirror, views: readonly OverlayView[]): boolean {
  const { open } = mirror.upper;
  if (!open) return false;
  const readAt = Date.now() + 1;
  const changed = new Harvest(mirror, views, { ...open }).run();
  open.readAt = readAt;
  return changed;
}

/** The names in the user's folder that a folder made anew in the overlay hides. Whiteouts are not among them. */
function hiddenNames({ upper, originals }: Mirror, views: readonly OverlayView[], folder: string): string[] {
  if (!originals.stat(folder)?.isDirectory()) return [];
  const own = new Set(namesIn(upper.fileOf(folder)));
  const hidden: string[] = [];
  for (const name of namesIn(folder).filter((each) => !own.has(each))) {
    const target = path.join(folder, name);
    // No command saw what the user made since, and a folder that shows one of their files shows all.
    const stats = statOf(target);
    if (!stats || (stats.birthtimeMs || stats.ctimeMs) > (upper.open?.mountedAt ?? Infinity)) continue;
    if (statOf(viewOf(views, target).file)) break;
    hidden.push(name);
  }
  return hidden;
}

/** What of the user's the overlay hides at or below `target`. Only a mounted overlay can tell. */
export function removalsIn(mirror: Mirror, views: readonly OverlayView[], target: string): string[] {
  const stats = statOf(mirror.upper.fileOf(target));
  if (stats && isWhiteout(stats)) return mirror.upper.known.has(target) ? [] : [target];
  if (!stats?.isDirectory() || !mirror.originals.stat(target)?.isDirectory()) return [];
  const within = (name: string): string => path.join(target, name);
  return [
    ...hiddenNames(mirror, views, target).map(within),
    ...namesIn(mirror.upper.fileOf(target)).flatMap((name) => removalsIn(mirror, views, within(name))),
  ];
}

/** A job may have removed the folder a moment ago. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return [];
    throw error;
  }
}

class Harvest {
  private changed = false;
  private readonly present = new Set<string>();
  /** The folders that a command may have made anew. */
  private readonly anew = new Set<string>();
  private readonly outputs = new Map<string, Output>();
  private readonly trail: Set<string>;

  constructor(
    private readonly mirror: Mirror,
    private readonly views: readonly OverlayView[],
    private readonly times: { mountedAt: number; readAt: number },
  ) {
    this.trail = mirror.upper.trail();
  }

  run(): boolean {
    const { layer, upper } = this.mirror;
    for (const { root } of this.views) this.walk(root, []);
    for (const [target, { version }] of upper.known) {
      if (version && !this.present.has(target) && !this.shown(target)) this.observe(target, undefined);
    }
    for (const output of layer.outputs.values()) {
      if (output.change === 'delete' && !this.shown(output.path)) this.outputs.set(output.path, output);
    }
    const listed = (outputs: Map<string, Output>): string => JSON.stringify([...outputs].sort());
    this.changed ||= listed(this.outputs) !== listed(layer.outputs);
    layer.outputs = this.outputs;
    return this.changed;
  }

  private walk(folder: string, outer: Rules): void {
    const rules = this.rulesIn(folder, viewOf(this.views, folder).file, outer);
    for (const name of namesIn(this.mirror.upper.fileOf(folder))) {
      const target = path.join(folder, name);
      const stats = statOf(this.mirror.upper.fileOf(target));
      if (!stats) continue;
      if (isWhiteout(stats)) this.vanish(target, rules, this.times.readAt);
      else if (stats.isDirectory()) this.folder(target, stats, rules);
      else if (stats.isFile() || stats.isSymbolicLink()) this.file(target, stats, rules);
    }
  }

  private folder(target: string, stats: Stats, rules: Rules): void {
    const { upper, power } = this.mirror;
    this.present.add(target);
    const closed = (stats.mode & 0o500) !== 0o500 || target.split(path.sep).length > MAX_DEPTH;
    // Where it replaces a file of the user's, that is a change to review.
    const ignored = isIgnored(rules, target, true) && this.mirror.originals.stat(target)?.isDirectory() !== false;
    if (closed || (ignored && !power(target))) {
      const removals = (): string[] => removalsIn(this.mirror, this.views, target);
      const hides = !closed && foldersAbove(target).some((above) => this.anew.has(above)) ? removals() : [];
      if (closed || this.holdsOutput(target) || removals().length) this.output(target, 'write', true, hides);
      return;
    }
    const plain = upper.known.get(target)?.plain;
    if (!plain || plain !== identityOf(stats)) this.anew.add(target);
    this.observe(target, folderVersion(stats));
    this.walk(target, rules);
    if (!this.anew.has(target)) return;
    const inner = this.rulesIn(target, target, rules);
    for (const name of hiddenNames(this.mirror, this.views, target))
      this.vanish(path.join(target, name), inner, this.times.mountedAt);
  }

  /** In an ignored folder only the files that the layer put there are read. Returns whether it holds any other. */
  private holdsOutput(folder: string): boolean {
    const { upper } = this.mirror;
    if (!this.trail.has(folder)) return true;
    const [ours, theirs] = [statOf(upper.fileOf(folder)), this.mirror.originals.stat(folder)];
    const expected = upper.known.get(folder)?.version ?? (theirs && folderVersion(theirs));
    const changed = ours !== undefined && !same(folderVersion(ours), expected);
    const others = namesIn(upper.fileOf(folder)).map((name) => {
      const target = path.join(folder, name);
      const stats = this.trail.has(target) && statOf(upper.fileOf(target));
      if (!stats) return stats === false;
      if (stats.isDirectory()) return this.holdsOutput(target);
      return !upper.known.has(target) || (!isWhiteout(stats) && !this.take(target, stats));
    });
    return changed || others.includes(true);
  }

  private file(target: string, stats: Stats, rules: Rules): void {
    const real = this.mirror.originals.stat(target);
    if (real?.isDirectory()) this.vanishWithin(target, rules);
    if (this.isOutput(target, rules, real) || !this.take(target, stats)) {
      this.present.add(target);
      this.mirror.upper.known.delete(target);
      this.changed ||= this.mirror.layer.entries.has(target);
      this.mirror.layer.entries.delete(target);
      this.output(target, 'write', false);
    }
  }

  /** An ignored text of the user's, such as `.env`, is no build's output. */
  private isOutput(target: string, rules: Rules, real: Stats | undefined): boolean {
    const { layer, upper, originals, power } = this.mirror;
    if (real && !real.isDirectory() && !isCopied(real)) return true;
    if (upper.known.has(target) || power(target) || !isIgnored(rules, target, false)) return false;
    if (!real || layer.outputs.has(target)) return true;
    const version = originals.saved(target, real);
    return originals.isStored(version) && layer.content.get(version.hash).includes(0);
  }

  /** False for a file that cannot be copied into the layer. */
  private take(target: string, stats: Stats): boolean {
    const { layer, upper } = this.mirror;
    const known = upper.known.get(target);
    if (!isCopied(stats)) return false;
    this.present.add(target);
    if (known?.stamp === stampOf(stats) && (known.at ?? 0) - stats.ctimeMs > RACY_MS) return true;
    try {
      const hash = layer.content.put(readUpper(upper.fileOf(target), stats));
      this.observe(target, { hash, mode: stats.mode }, stats);
      return true;
    } catch (error) {
      if (error instanceof StorageError) throw error;
      // Otherwise a job is replacing it, and the next harvest finds what came of that.
      return codeOf(error) !== 'EACCES';
    }
  }

  private vanish(target: string, rules: Rules, since: number): void {
    const { upper, originals, power } = this.mirror;
    if (upper.known.has(target) && !upper.known.get(target)?.version) return;
    const real = originals.stat(target);
    const folder = real?.isDirectory() ?? false;
    if (folder ? isIgnored(rules, target, true) && !power(target) : real && this.isOutput(target, rules, real)) {
      this.output(target, 'delete', folder);
      return;
    }
    if (folder) this.vanishWithin(target, rules);
    this.observe(target, undefined, undefined, since);
  }

  private vanishWithin(folder: string, rules: Rules): void {
    const inner = this.rulesIn(folder, folder, rules);
    for (const name of namesIn(folder)) this.vanish(path.join(folder, name), inner, this.times.mountedAt);
  }

  private observe(target: string, version: Version | undefined, stats?: Stats, since = this.times.readAt): void {
    const { layer, upper, originals } = this.mirror;
    const known = upper.known.get(target);
    const real = known ? undefined : originals.stat(target);
    const prior = known ? known.version : real && originals.saved(target, real);
    upper.note(target, version, stats);
    if (same(prior, version)) return;
    const raced = real !== undefined && !isFolder(prior) && real.ctimeMs > since;
    const entry = layer.entries.get(target) ?? { path: target, base: prior, ...(raced && { raced }) };
    layer.set({ ...entry, staged: version, unseen: true });
    this.changed = true;
  }

  private output(target: string, change: Output['change'], folder: boolean, hides: string[] = []): void {
    const since = this.mirror.layer.outputs.get(target)?.since ?? this.times.readAt;
    this.outputs.set(target, { path: target, change, folder, ...(hides.length > 0 && { hides }), since });
  }

  /** Whether commands see something at `target` itself, and not at the end of a link above it. */
  private shown(target: string): boolean {
    const { view, file } = viewOf(this.views, target);
    const parent = path.dirname(target);
    const reached = (): boolean => this.shown(parent) && !!statOf(viewOf(this.views, parent).file)?.isDirectory();
    return (parent === view.root || reached()) && statOf(file) !== undefined;
  }

  private rulesIn(base: string, source: string, outer: Rules): Rules {
    const isRoot = this.views.some(({ root }) => root === base);
    const names = ['.git', '.gitignore'].filter((name) => statOf(path.join(source, name)));
    const text = ownRules(source, names, isRoot);
    if (!text) return outer;
    if (matchers.get(base)?.text !== text) matchers.set(base, { base, text });
    return [matchers.get(base) ?? { base, text }, ...outer];
  }
}
