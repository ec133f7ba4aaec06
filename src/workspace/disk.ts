import { constants, lstatSync, readFileSync, statSync, type Dirent, type Stats } from 'node:fs';
import fs from 'node:fs/promises';
import path from 'node:path';
import { codeOf, Refusal } from '../common/errors';
import type { Environment } from '../protocol/environment';
import type { Entry, FileWrite, UserFiles, Workspace } from '../protocol/workspace';
import { decodeText, emptyText, type Decoded } from './encoding';
import { encodingSetting } from './encoding-setting';
import { displayPath, realPath } from './paths';

const MAX_MEGABYTES = 16;
const MAX_BYTES = MAX_MEGABYTES * 1024 * 1024;
const SMALL_BYTES = 256 * 1024;

export interface Disk extends UserFiles {
  /** The file as it is saved, with its encoding. */
  load(path: string): Promise<Decoded>;
}

export function diskWorkspace(
  environment: Pick<Environment, 'roots' | 'home'>,
  encoding: Workspace['encoding'] = (file) => Promise.resolve(encodingSetting(environment, file)),
): Disk {
  const nameOf = (file: string): string => displayPath(environment.roots, file);
  const refuse =
    (file: string) =>
    (error: unknown): never => {
      throw refusalFor(error, nameOf(file));
    };

  const kind: Workspace['kind'] = (file) =>
    atOnce(() => lstatSync(file)).then(kindOf, (error: unknown) =>
      isMissing(error) ? undefined : refuse(file)(error),
    );

  async function load(file: string): Promise<Decoded> {
    const name = nameOf(file);
    const stats = await atOnce(() => statSync(file)).catch(refuse(file));
    if (!stats.isFile())
      throw new Refusal('not_a_file', `${name} is ${stats.isDirectory() ? 'a folder' : 'not a regular file'}.`);
    checkSize(name, stats.size);
    const bytes = await (stats.size > SMALL_BYTES ? fs.readFile(file) : atOnce(() => readFileSync(file))).catch(
      refuse(file),
    );
    const decoded = await decodeText(bytes, await encoding(file));
    if (!decoded) throw new Refusal('binary_file', `${name} is a binary file (${stats.size} bytes), not text.`);
    return decoded;
  }

  async function checkVacant(file: string): Promise<void> {
    if (await kind(file)) throw new Refusal('already_exists', `${nameOf(file)} already exists.`);
    let folder = path.dirname(file);
    while (!(await kind(folder)) && folder !== path.dirname(folder)) folder = path.dirname(folder);
    if ((await kind(folder)) !== 'folder')
      throw new Refusal('not_a_folder', `${nameOf(file)} cannot be made: ${nameOf(folder)} is not a folder.`);
    await checkWritable(folder);
  }

  async function checkWritable(file: string): Promise<void> {
    await fs.access(file, constants.W_OK).catch(() => {
      throw new Refusal('no_permission', `${nameOf(file)} is read-only.`);
    });
  }

  async function check({ path: target, from, before, after }: FileWrite): Promise<void> {
    const source = from ?? target;
    // A review can wait for long, and policy judged the paths as they were then.
    const diverted = [source, target].find((file) => realPath(file) !== file);
    if (diverted) throw new Refusal('file_changed', `${nameOf(diverted)} now leads elsewhere, through a link.`);
    const encode = encoder(nameOf(source), nameOf(target));
    if (before === undefined || from !== undefined) await checkVacant(target);
    if (before === undefined) return void encode(await emptyText(await encoding(target)), after ?? '');

    const file = await load(source);
    if (after === undefined || from !== undefined) await checkWritable(path.dirname(source));
    if (after === undefined || after === before) return;
    await checkWritable(source);
    encode(file, after);
  }

  return {
    kind,
    load,
    encoding,
    async list(folder) {
      const entries = await fs.readdir(folder, { withFileTypes: true }).catch(refuse(folder));
      return entries.map((entry) => ({ name: entry.name, kind: kindOf(entry) }));
    },
    readText: async (file) => ({ text: (await load(file)).text, unsaved: false }),
    unsaved: () => new Map(),
    async check(writes) {
      await Promise.all(writes.map(check));
    },
  };
}

/** For a system call that takes far less time than the trip to Node's thread pool and back. */
function atOnce<T>(call: () => T): Promise<T> {
  return new Promise((resolve) => resolve(call()));
}

export function kindOf(entry: Stats | Dirent): Entry['kind'] {
  if (entry.isSymbolicLink()) return 'link';
  return entry.isFile() ? 'file' : entry.isDirectory() ? 'folder' : 'other';
}

export function checkSize(name: string, bytes: number): void {
  if (bytes > MAX_BYTES)
    throw new Refusal('file_too_large', `${name} has ${bytes} bytes. The limit for text is ${MAX_MEGABYTES} MiB.`);
}

function isMissing(error: unknown): boolean {
  return codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR';
}

function refusalFor(error: unknown, name: string): unknown {
  if (isMissing(error)) return new Refusal('not_found', `${name} does not exist.`);
  const denied = codeOf(error) === 'EACCES' || codeOf(error) === 'EPERM';
  return denied ? new Refusal('no_permission', `The system denies access to ${name}.`) : error;
}

/** Makes the bytes of a write from the file named `source` to `target`, and refuses more than can be read back. */
export function encoder(source: string, target: string): (format: Decoded, text: string) => Buffer {
  return (format, text) => {
    const bytes = format.encode(text, source);
    checkSize(`The new ${target}`, bytes.length);
    return bytes;
  };
}
