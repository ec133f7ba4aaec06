// The `Workspace` of staged mode: reads see the layer, and writes go to it alone.
import { constants, mkdirSync, rmdirSync, statSync } from 'node:fs';
import { access } from 'node:fs/promises';
import path from 'node:path';
import { Refusal } from '../common/errors';
import type { Entry, FileWrite, Workspace } from '../protocol/workspace';
import { isFile, isFolder, type Version } from '../versions/version';
import { checkSize, encoder, kindOf } from '../workspace/disk';
import { decodeText, emptyText, type Decoded } from '../workspace/encoding';
import { displayPath, foldersAbove, realPath } from '../workspace/paths';
import { rebaseEntry, stageFolders } from './rebase';
import type { LayerSync } from './sync';
import { readUpper } from './upper';
import { find, inOutput, stagedNames, stagedRealPath, standIns } from './view';

type Planned = { path: string; bytes?: Buffer; mode?: number }[];

export interface StagedWorkspace extends Required<Workspace> {
  /** Stages all of the writes, or throws a `Refusal` and stages none. */
  write(writes: readonly FileWrite[]): Promise<void>;
}

export function stagedWorkspace(sync: LayerSync): StagedWorkspace {
  const { layer, upper, versions, needs } = sync;
  const real = versions.workspace;
  const nameOf = (file: string): string => displayPath(needs.roots, file);

  async function kind(target: string): Promise<Entry['kind'] | undefined> {
    const found = find(sync, target);
    if (found.in === 'real') return real.kind(target);
    if (found.in === 'layer') return isFolder(found.version) ? 'folder' : isFile(found.version) ? 'file' : 'link';
    return found.in === 'output' ? kindOf(found.stats) : undefined;
  }

  /** `undefined` where the user's own file shows. */
  async function load(target: string): Promise<(Decoded & { mode: number }) | undefined> {
    const [name, found] = [nameOf(target), find(sync, target)];
    if (found.in === 'real') return undefined;
    if (found.in === 'none') throw new Refusal('not_found', `${name} does not exist.`);
    const what = await kind(target);
    if (what !== 'file')
      throw new Refusal('not_a_file', `${name} is ${what === 'folder' ? 'a folder' : 'not a regular file'}.`);
    if (found.in === 'output') checkSize(name, found.stats.size);
    const bytes =
      found.in === 'output' ? readUpper(found.file, found.stats) : layer.content.get(found.version.hash ?? '');
    const decoded = await decodeText(bytes, await real.encoding(target));
    if (!decoded) throw new Refusal('binary_file', `${name} is a binary file (${bytes.length} bytes), not text.`);
    return { ...decoded, mode: (found.in === 'output' ? found.stats : found.version).mode };
  }

  async function original(target: string): Promise<Decoded & { mode: number }> {
    // Refuses a missing, binary or huge file in the words that other modes use.
    await real.readText(target);
    const version = await versions.current(target);
    const decoded = await versions.decode(target, version);
    if (!version || !decoded) throw new Refusal('file_changed', `${nameOf(target)} changed while it was being edited.`);
    return { ...decoded, mode: version.mode };
  }

  async function list(folder: string): Promise<Entry[]> {
    if (!(await kind(folder))) throw new Refusal('not_found', `${nameOf(folder)} does not exist.`);
    const own = versions.stat(folder)?.isDirectory() ? await real.list(folder) : [];
    const kinds = new Map(own.map((entry) => [entry.name, entry.kind]));
    const entries: Entry[] = [];
    for (const name of new Set([...kinds.keys(), ...stagedNames(sync, folder)])) {
      const target = path.join(folder, name);
      const what = find(sync, target).in === 'real' ? kinds.get(name) : await kind(target);
      if (what) entries.push({ name, kind: what });
    }
    return entries;
  }

  /** A change to a read-only file of the user's could never be applied. */
  async function checkWritable(target: string): Promise<void> {
    if (find(sync, target).in !== 'real') return;
    await access(target, constants.W_OK).catch(() => {
      throw new Refusal('no_permission', `${nameOf(target)} is read-only.`);
    });
  }

  async function checkVacant(target: string): Promise<void> {
    if (await kind(target)) throw new Refusal('already_exists', `${nameOf(target)} already exists.`);
    for (const folder of foldersAbove(target)) {
      const what = await kind(folder);
      if (what === 'folder') return checkWritable(folder);
      if (what)
        throw new Refusal('not_a_folder', `${nameOf(target)} cannot be made: ${nameOf(folder)} is not a folder.`);
    }
  }

  async function plan({ path: target, from, before, after }: FileWrite): Promise<Planned> {
    const source = from ?? target;
    for (const file of [source, target]) {
      if (resolve(file) !== file)
        throw new Refusal('file_changed', `${nameOf(file)} now leads elsewhere, through a link.`);
      if (nameOf(file).toLowerCase().split(/[\\/]/).includes('.git'))
        throw new Refusal('staged_git', `${nameOf(file)} is git's own data, which staged mode leaves as it is.`);
    }
    const encode = encoder(nameOf(source), nameOf(target));
    if (before === undefined || from !== undefined) await checkVacant(target);
    if (before === undefined)
      return [{ path: target, bytes: encode(await emptyText(await real.encoding(target)), after ?? '') }];

    const file = (await load(source)) ?? (await original(source));
    if (file.text !== before) throw new Refusal('file_changed', `${nameOf(source)} changed while it was being edited.`);
    if (after === undefined || from !== undefined) await checkWritable(path.dirname(source));
    if (after === undefined) return [{ path: source }];
    if (after !== before) await checkWritable(source);
    if (after !== before && !(file.mode & constants.S_IWUSR) && process.getuid?.() !== 0)
      throw new Refusal('no_permission', `${nameOf(source)} is read-only.`);
    return [
      ...(from === undefined ? [] : [{ path: from }]),
      { path: target, bytes: encode(file, after), mode: file.mode },
    ];
  }

  async function stage(planned: Planned): Promise<void> {
    const folderMode = newFolderMode(layer.folder);
    for (const { path: target, bytes, mode = constants.S_IFREG | (folderMode & 0o666) } of planned) {
      const staged: Version | undefined = bytes && { hash: layer.content.put(bytes), mode };
      const entry = layer.entries.get(target) ?? { path: target, base: await versions.current(target) };
      // From here on it is the layer's file, and no longer a part of an output.
      const found = find(sync, target);
      if (found.in === 'output') upper.known.set(target, { version: { hash: 'output', mode: found.stats.mode } });
      layer.outputs.delete(target);
      layer.set({ ...entry, staged });
      if (staged) stageFolders(layer, versions, target, folderMode);
    }
  }

  const planAll = async (writes: readonly FileWrite[]): Promise<Planned> =>
    (await Promise.all(writes.map(plan))).flat();
  const pathsOf = (writes: readonly FileWrite[]): string[] =>
    writes.flatMap((write) => [write.path, write.from ?? write.path]);
  const needsMount = (paths: readonly string[]): boolean => paths.some((each) => inOutput(sync, each));
  const seeing = <T>(paths: readonly string[], task: () => Promise<T>): Promise<T> =>
    needsMount(paths) && !sync.views ? sync.withViews(task) : task();
  const resolve = (target: string): string => {
    const followed = stagedRealPath(sync, target);
    // The system knows the case in which a name is stored.
    return find(sync, followed).in === 'real' ? realPath(followed) : followed;
  };

  return {
    kind: (target) => sync.queue(() => seeing([target], () => kind(target))),
    realPath: resolve,
    encoding: (file) => real.encoding(file),
    // Commands see unsaved text too, and no edit saves it.
    unsaved: () => new Map(),
    // The editor's diagnostics are of the user's files.
    watchProblems: () => () => Promise.resolve([]),
    standIns: (tops) => sync.read(() => seeing(tops, () => standIns(sync, tops))),
    list: (folder) => sync.queue(() => seeing([folder], () => list(folder))),
    readText: (target) =>
      // A job may have written the file, and must be shown a merge with the user's edits.
      (sync.views ? sync.read.bind(sync) : sync.queue)(async () => {
        const entry = layer.entries.get(target);
        if (entry) await rebaseEntry(layer, versions, entry);
        return {
          text: ((await seeing([target], () => load(target))) ?? (await real.readText(target))).text,
          unsaved: false,
        };
      }),
    async check(writes) {
      await sync.queue(() => seeing(pathsOf(writes), () => planAll(writes)));
    },
    write(writes) {
      const mounted = needsMount(pathsOf(writes));
      return sync.change(async () => stage(await planAll(writes)), { mounted });
    },
  };
}

/** The permissions that the user's umask leaves a new folder. */
function newFolderMode(parent: string): number {
  const probe = path.join(parent, 'probe');
  mkdirSync(probe, { recursive: true });
  const { mode } = statSync(probe);
  rmdirSync(probe);
  return mode & 0o777;
}
