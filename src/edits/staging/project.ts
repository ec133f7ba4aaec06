// Makes the overlay show the layer. Before a mount the upper folder is tidied; after it, writes go through the view.
import fs, { constants, type Stats } from 'node:fs';
import path from 'node:path';
import { codeOf } from '../../protocol/errors';
import type { OverlayView } from '../../protocol/overlay';
import { removeTree } from '../../store/files';
import { rootOf } from '../../workspace/paths';
import { isLink, stampOf, statOf } from '../checkpoints/file-state';
import { exactly, identityOf, isWhiteout, viewOf, namesIn, type Mirror } from './upper';
import { folderVersion, foldersAbove, isFolder, same, type Version } from './version';

/** Removes from the upper folder all that is no longer staged, so that the user's files show there. Never while mounted. */
export function prune({ layer, upper, originals }: Mirror): void {
  const unsaved = originals.files.workspace.unsaved();
  const kept = new Set<string>();

  function keeps(target: string, stats: Stats): boolean {
    const file = upper.fileOf(target);
    const [entry, output] = [layer.entries.get(target), layer.outputs.get(target)];
    if (isWhiteout(stats)) return entry ? !entry.staged : output?.change === 'delete';
    if (output?.change === 'write') return true;
    if (entry && !stats.isDirectory()) return entry.staged !== undefined;
    // A rejected file is written anew, since the user's is older than what was built from it and would not be rebuilt.
    const built = (): boolean =>
      layer.outputs.size > 0 && upper.known.has(target) && originals.isStored(originals.saved(target));
    if (!stats.isDirectory()) return unsaved.has(target) || built();
    fs.chmodSync(file, stats.mode | 0o700);
    if (!tidy(target) && !isFolder(entry?.staged)) return false;
    const plain = upper.known.get(target)?.plain;
    if (!plain || plain !== identityOf(stats)) remake(file);
    const wanted = entry?.staged ?? originals.saved(target);
    const version = wanted && isFolder(wanted) ? wanted : folderVersion(stats);
    fs.chmodSync(file, version.mode & 0o777);
    upper.known.set(target, { version, plain: identityOf(fs.lstatSync(file)) });
    return true;
  }

  /** Returns whether anything is left. */
  function tidy(folder: string): boolean {
    const left = namesIn(upper.fileOf(folder)).filter((name) => {
      const target = path.join(folder, name);
      const stats = statOf(upper.fileOf(target));
      if (!stats) return true;
      if (keeps(target, stats)) return kept.add(target);
      removeTree(upper.fileOf(target));
      return false;
    });
    return left.length > 0;
  }

  for (const { root } of upper.layers) tidy(root);
  const inOutput = (target: string): boolean => foldersAbove(target).some((folder) => layer.outputs.has(folder));
  for (const target of upper.known.keys()) if (!kept.has(target) && !inOutput(target)) upper.known.delete(target);
}

/** A folder that a command made anew is marked to hide the user's. Only a new folder is without the mark. */
function remake(folder: string): void {
  const fresh = fs.mkdtempSync(path.join(path.dirname(folder), '.folder-'));
  for (const name of fs.readdirSync(folder, 'buffer')) {
    const within = (parent: string): Buffer => Buffer.concat([Buffer.from(`${parent}/`), name]);
    const stats = fs.lstatSync(within(folder));
    // A folder that moves is written to.
    const locked = stats.isDirectory() && !(stats.mode & constants.S_IWUSR);
    if (locked) fs.chmodSync(within(folder), stats.mode | constants.S_IWUSR);
    fs.renameSync(within(folder), within(fresh));
    if (locked) fs.chmodSync(within(fresh), stats.mode);
  }
  fs.renameSync(fresh, folder);
}

/** Writes what is staged, what is unsaved, and the user's version of whatever else the upper folder covers. */
export async function project(mirror: Mirror, views: readonly OverlayView[]): Promise<void> {
  const { layer, upper, originals } = mirror;
  const { roots, workspace } = originals.files;
  const unsaved = workspace.unsaved();
  const wanted = new Map<string, Version | undefined>();
  for (const target of [...new Set([...layer.entries.keys(), ...upper.known.keys(), ...unsaved.keys()])].sort()) {
    const entry = layer.entries.get(target);
    if (!rootOf(roots, target) || (!entry && layer.outputs.has(target))) continue;
    wanted.set(target, entry ? entry.staged : await originals.current(target, unsaved));
  }

  const inParent = (target: string, action: (file: string) => void): void => {
    const { view, file } = viewOf(views, path.dirname(target));
    const top = fs.readlinkSync(view.here.slice(0, -1));
    const expected = path.join(top, path.dirname(target).slice(view.root.length));
    if (!isPlainFolder(views, path.dirname(target))) return;
    exactly(file, expected, constants.O_DIRECTORY, (opened, fd) => {
      const { mode } = fs.fstatSync(fd);
      const locked = !(mode & constants.S_IWUSR);
      if (locked) fs.fchmodSync(fd, mode | constants.S_IWUSR);
      try {
        action(path.join(opened, path.basename(target)));
      } finally {
        if (locked) fs.fchmodSync(fd, mode);
      }
    });
  };
  const makeParents = (target: string): void => {
    const parent = path.dirname(target);
    if (statOf(viewOf(views, parent).file)) return;
    makeParents(parent);
    inParent(parent, (file) => fs.mkdirSync(file));
  };

  for (const { path: top, change, hides = [] } of layer.outputs.values()) {
    for (const target of change === 'delete' ? [top] : hides) {
      if (rootOf(roots, target) && !statOf(upper.fileOf(target))) inParent(target, removeThrough);
    }
  }
  // What a running job has written since the last harvest is the next one's to find.
  for (const [target, version] of upper.open ? wanted : []) {
    if (upper.known.has(target) && same(upper.known.get(target)?.version, version)) wanted.delete(target);
  }
  for (const [target, version] of [...wanted].reverse()) {
    if (version) continue;
    inParent(target, removeIfEmpty);
    // A folder stays while it holds an output.
    if (!isPlainFolder(views, target)) upper.note(target, undefined);
  }
  for (const [target, version] of wanted) {
    const known = upper.known.get(target);
    if (!version || (version.hash && !originals.isStored(version))) continue;
    const stats = statOf(upper.fileOf(target));
    if (stats && same(known?.version, version) && (stats.isDirectory() || known?.stamp === stampOf(stats))) continue;
    if (layer.entries.has(target)) makeParents(target);
    inParent(target, (file) => {
      put(file, version, version.hash ? layer.content.get(version.hash) : undefined);
      upper.note(target, version);
    });
  }
}

function isPlainFolder(views: readonly OverlayView[], folder: string): boolean {
  const { view, file } = viewOf(views, folder);
  return folder === view.root || (isPlainFolder(views, path.dirname(folder)) && !!statOf(file)?.isDirectory());
}

/** `content` is absent for a folder. A file is written in place where it can be, as watchers expect. */
function put(file: string, { mode }: Version, content: Buffer | undefined): void {
  const stats = statOf(file);
  const reused = content ? stats?.isFile() && !isLink(mode) && stats.mode & constants.S_IWUSR : stats?.isDirectory();
  if (!reused) removeThrough(file);
  if (content && isLink(mode)) {
    fs.symlinkSync(content, file);
    return;
  }
  if (!content && !reused) fs.mkdirSync(file);
  const flags = content ? constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC : constants.O_DIRECTORY;
  const fd = fs.openSync(file, flags | constants.O_NOFOLLOW | constants.O_NONBLOCK, 0o600);
  try {
    if (content) fs.writeFileSync(fd, content);
    fs.fchmodSync(fd, mode & 0o7777);
  } finally {
    fs.closeSync(fd);
  }
}

function removeIfEmpty(file: string): boolean {
  try {
    const stats = statOf(file);
    if (stats?.isDirectory()) fs.rmdirSync(file);
    else if (stats) fs.unlinkSync(file);
    return true;
  } catch (error) {
    if (codeOf(error) === 'ENOTEMPTY') return false;
    throw error;
  }
}

/** By descriptors, so that no link is followed whatever a job does meanwhile. */
function removeThrough(file: string): void {
  if (removeIfEmpty(file)) return;
  const fd = fs.openSync(file, constants.O_DIRECTORY | constants.O_NOFOLLOW);
  try {
    for (const name of fs.readdirSync(`/proc/self/fd/${fd}`)) removeThrough(`/proc/self/fd/${fd}/${name}`);
  } finally {
    fs.closeSync(fd);
  }
  fs.rmdirSync(file);
}
