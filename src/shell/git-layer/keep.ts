// Moves what a command left on its layer into the user's repository.
import fs, { constants } from 'node:fs';
import path from 'node:path';
import { attempt, codeOf, reasonOf, Refusal } from '../../common/errors';
import { listNames } from '../../common/text';
import { tryReadText } from '../../store/look';
import { contentOf, statOf } from '../../workspace/file-state';
import { readGit, workTreeOf } from '../../workspace/git';
import { foldersAbove, isBelow, outermost } from '../../workspace/paths';
import { shellQuote } from '../sandbox/quote';
import { isFolderChange, isInPlace, type LayerChange } from './changes';
import { indexEntries, storeOf } from './judge';
import type { LayerResult } from './layer';

const GIT_MS = 30_000;
const REFRESH = '-c core.hooksPath=/dev/null update-index -q --unmerged --ignore-submodules --refresh';
const MAX_CHECKED = 2000;
/** What the editor's own fetch writes. The next fetch corrects them. */
const FETCHED = /\/(FETCH_HEAD$|refs\/remotes\/|objects\/)/;

type NameOf = (file: string) => string;

/** Throws a `Refusal` if keeping would overwrite what someone else has written since the command began, or would fail. */
export async function checkKeeping(result: LayerResult, kept: readonly LayerChange[], nameOf: NameOf): Promise<void> {
  const touched = kept.filter((change) => {
    const found = isFolderChange(change) ? undefined : statOf(change.path);
    return found && !found.isDirectory() && found.ctimeMs > result.began && !isInPlace(change);
  });
  const lost = await worthKeeping(
    result,
    touched.map((change) => change.path),
  );
  if (lost.length) {
    const names = listNames(lost.map(nameOf));
    throw new Refusal('file_changed', `Someone else changed ${names} while the command ran, and so did the command.`);
  }
  for (const folder of new Set(kept.map((change) => path.dirname(change.path)))) {
    if (!statOf(folder)?.isDirectory() || attempt(() => (fs.accessSync(folder, constants.W_OK), true))) continue;
    throw new Refusal('no_permission', `The command's changes cannot be written to ${nameOf(folder)}.`);
  }
  for (const tree of result.trees) {
    const [{ dev }, { bavail, bsize }] = [fs.statSync(tree), fs.statfsSync(tree)];
    const copied = kept.filter(({ path: file, now }) => now && now.dev !== dev && isBelow(tree, file));
    if (copied.reduce((sum, { now }) => sum + (now?.size ?? 0), 0) > bavail * bsize)
      throw new Refusal('write_failed', "The disk has no room for the command's changes.");
  }
}

/** Leaves out ignored files, what a fetch wrote, and an index that was only refreshed, as `git status` does. */
async function worthKeeping({ stores, indexes }: LayerResult, files: readonly string[]): Promise<string[]> {
  const worth = new Set(files.filter((file) => !(storeOf(stores, file) && FETCHED.test(file))));
  for (const [index, copy] of [...indexes].filter(([file]) => worth.has(file))) {
    const entries = await Promise.all([index, copy].map((file) => indexEntries(path.dirname(index), file)));
    if (entries[0]?.join('\0') === entries[1]?.join('\0')) worth.delete(index);
  }
  const plain = files.filter((file) => !storeOf(stores, file)).slice(0, MAX_CHECKED);
  for (const cwd of new Set(plain.flatMap((file) => workTreeOf(file) ?? []))) {
    const own = plain.filter((file) => workTreeOf(file) === cwd);
    const ignored = await readGit({ cwd, timeout: GIT_MS }, 'ls-files', '-zoi', '--exclude-standard', '--', ...own);
    for (const name of ignored.split('\0')) worth.delete(path.join(cwd, name));
  }
  return [...worth];
}

/**
 * Synchronous, so that it is never left by half for anything else in this process. A running job has mounts on the
 * `mounted` paths, which replacing one would take away. Returns a sentence on each path that could not be written.
 */
export function keepChanges(
  { stores }: LayerResult,
  kept: readonly LayerChange[],
  mounted: ReadonlySet<string>,
  nameOf: NameOf,
): string[] {
  const made = kept.filter(({ now }) => now);
  const replaced = new Set(made.map((change) => change.path));
  const blocks = ({ path: file }: LayerChange): boolean => [file, ...foldersAbove(file)].some((at) => replaced.has(at));
  const removed = kept.filter(({ now }) => !now);
  // As git does it: files and objects, then the refs that name them. A loose ref goes only once it is packed.
  const rank = ({ path: file, now }: LayerChange): number =>
    now?.isDirectory() || !storeOf(stores, file) || file.includes('/objects/') ? 0 : 1;
  const ordered = [
    ...removed.filter(blocks),
    ...made.toSorted((a, b) => rank(a) - rank(b)),
    ...removed.filter((change) => !blocks(change)),
  ];
  const failures: string[] = [];
  const tryTo = (file: string, action: (at: string) => void): void => {
    try {
      inOwnFolder(file, action);
    } catch (error) {
      failures.push(`${nameOf(file)} could not be written: ${reasonOf(error)}.`);
    }
  };
  for (const change of ordered) tryTo(change.path, (at) => put(change, at, mounted.has(change.path)));
  for (const { path: file, now } of made.filter(isFolderChange).reverse())
    tryTo(file, (at) => setFolderMode(at, now?.mode ?? 0));
  return failures;
}

/**
 * A command that brings git's record of the kept files' times and inodes up to date. Until then, `git merge --abort` and
 * the like take those files for edited. It leaves out other repositories, whose settings a command may have written.
 */
export function refreshCommand({ trees, stores }: LayerResult, files: readonly LayerChange[]): string {
  const own = outermost(stores).filter((store) => !trees.some((tree) => isBelow(tree, path.dirname(store))));
  const isOwn = (tree: string): boolean => {
    const [, named] = /^gitdir: (.+)/.exec(tryReadText(path.join(tree, '.git'))) ?? [];
    return trees.includes(tree) || (!!named && own.some((store) => isBelow(store, path.resolve(tree, named))));
  };
  const folders = new Set(files.filter(({ now }) => now).map((change) => path.dirname(change.path)));
  return [...new Set([...folders].flatMap((folder) => workTreeOf(folder) ?? []))]
    .filter(isOwn)
    .map((tree) => `git -C ${shellQuote(tree)} ${REFRESH}`)
    .join('\n');
}

/** Names the file by its folder's descriptor, so that a job cannot swap the folder for a link that leads elsewhere. */
function inOwnFolder(file: string, action: (at: string) => void): void {
  const descriptor = fs.openSync(path.dirname(file), constants.O_DIRECTORY);
  try {
    const folder = `/proc/self/fd/${descriptor}`;
    if (fs.readlinkSync(folder) !== path.dirname(file)) throw new Error('its folder is now a link');
    action(`${folder}/${path.basename(file)}`);
  } finally {
    fs.closeSync(descriptor);
  }
}

function put(change: LayerChange, at: string, mounted: boolean): void {
  const { source, now } = change;
  const found = statOf(at);
  if (!now) {
    if (!isFolderChange(change)) fs.rmSync(at, { force: true });
    // A folder that someone has put a file in since simply stays.
    else if (found && !mounted && !fs.readdirSync(at).length) fs.rmdirSync(at);
  } else if (now.isDirectory()) {
    fs.chmodSync(source, 0o700);
    if (!found?.isDirectory()) fs.mkdirSync(at);
  } else if (mounted && found?.isFile() && now.isFile()) {
    const flags = constants.O_WRONLY | constants.O_TRUNC | constants.O_NOFOLLOW;
    using(fs.openSync(at, flags), (descriptor) => {
      fs.writeFileSync(descriptor, contentOf(source, now));
      fs.fchmodSync(descriptor, now.mode & 0o777);
    });
  } else move(source, at, now);
}

function move(source: string, at: string, stats: fs.Stats): void {
  // A second name for a protected file would let a later command write to it.
  let from = source;
  if (stats.nlink > 1) copy(source, (from = `${source}.belay-single`), stats);
  try {
    fs.renameSync(from, at);
  } catch (error) {
    if (codeOf(error) !== 'EXDEV') throw error;
    const draft = `${path.dirname(at)}/.belay-${process.pid.toString(16).padStart(12, '0')}.new`;
    try {
      copy(from, draft, stats);
      fs.renameSync(draft, at);
    } finally {
      fs.rmSync(draft, { force: true });
    }
  }
}

function copy(source: string, target: string, stats: fs.Stats): void {
  if (stats.isSymbolicLink()) fs.symlinkSync(contentOf(source, stats), target);
  else fs.copyFileSync(source, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  fs.lutimesSync(target, stats.atimeMs / 1000, stats.mtimeMs / 1000);
}

function setFolderMode(at: string, mode: number): void {
  using(fs.openSync(at, constants.O_DIRECTORY | constants.O_NOFOLLOW), (descriptor) =>
    fs.fchmodSync(descriptor, (fs.fstatSync(descriptor).mode & 0o7000) | (mode & 0o777)),
  );
}

function using(descriptor: number, action: (descriptor: number) => void): void {
  try {
    action(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
