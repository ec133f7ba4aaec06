// One file at a time: its content now, a merge of three of its versions, and putting a version back.
import { chmodSync, constants, mkdirSync, symlinkSync, unlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { messageOf, Refusal, StorageError } from '../common/errors';
import type { Environment } from '../protocol/environment';
import type { Workspace } from '../protocol/workspace';
import { LIMITS, REASONS } from '../undo/coverage';
import type { Version } from '../undo/origin';
import { decodeText, type Decoded } from '../workspace/encoding';
import { contentOf, isLink, statOf } from '../workspace/file-state';
import { realPath, rootOf } from '../workspace/paths';
import { allOrNone, overwrite } from '../workspace/steps';
import { mergeText } from './merge';
import type { Snapshots } from './snapshots';

export interface Files extends Pick<Environment, 'roots'> {
  workspace: Workspace;
  snapshots: Pick<Snapshots, 'keep' | 'get' | 'has'>;
}

/** Copies the file into the store. Throws, with the cause as a phrase, for what cannot be copied. */
export function savedVersion({ snapshots }: Files, target: string): Version {
  // A path through a link names some other file.
  const stats = isDiverted(target) ? undefined : statOf(target);
  if (!stats) return {};
  if (stats.isDirectory()) throw new Error('a folder is in its place');
  if (!stats.isFile() && !stats.isSymbolicLink()) throw new Error('it is not a regular file');
  if (stats.size > LIMITS.file) throw new Error(REASONS.large);
  return { hash: snapshots.keep(contentOf(target, stats)), mode: stats.mode };
}

/** With `strict`, a store that cannot be written is still thrown. */
export function savedVersionIfAny(files: Files, target: string, { strict = false } = {}): Version | undefined {
  try {
    return savedVersion(files, target);
  } catch (error) {
    if (strict && error instanceof StorageError) throw error;
    return undefined;
  }
}

/** The bytes that saving the file's buffer would write. `undefined` without unsaved changes. */
export async function unsavedVersion(files: Files, target: string, saved: Version): Promise<Version | undefined> {
  if (!saved.hash || isLink(saved.mode) || !files.workspace.unsaved().has(target)) return undefined;
  const format = await decode(files, target, saved.hash);
  if (!format) return undefined;
  const { text } = await files.workspace.readText(target);
  return { hash: files.snapshots.keep(format.encode(text, path.basename(target))), mode: saved.mode };
}

/** `undefined` for binary content. */
export async function decode(files: Files, target: string, hash: string): Promise<Decoded | undefined> {
  return decodeText(files.snapshots.get(hash), await files.workspace.encoding(target));
}

/** Carries the change from `base` to `wanted` over to `current`. `undefined` for a conflict. */
export async function mergeVersions(
  files: Files,
  target: string,
  hashes: [base: string, wanted: string, current: string],
): Promise<string | undefined> {
  const [base, wanted, current] = await Promise.all(hashes.map((hash) => decode(files, target, hash)));
  if (!base || !wanted || !current) return undefined;
  const merge = mergeText(base.text, wanted.text, current.text);
  if (merge.kind === 'conflict') return undefined;
  try {
    // The encoding and the BOM are merged like a line: whichever side changed them wins.
    const sameFormat = base.encoding === current.encoding && base.encode('', '').equals(current.encode('', ''));
    const latin = [wanted, current].every(({ encoding }) => encoding === 'unknown');
    const format = sameFormat ? wanted : current;
    return files.snapshots.keep(latin ? Buffer.from(merge.text, 'latin1') : format.encode(merge.text, target));
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

interface Replacement {
  from: Version;
  to: Version;
  /** `from` is the text of a buffer, which is changed and then saved. */
  unsaved?: boolean;
  /** The file's other names must keep their content. */
  unlink?: boolean;
}

export async function replaceVersion(files: Files, target: string, replacement: Replacement): Promise<void> {
  const { from, to, unsaved, unlink } = replacement;
  requireReachable(files, target);
  const content = to.hash === undefined ? undefined : files.snapshots.get(to.hash);
  const mode = (to.mode ?? from.mode ?? 0o644) & 0o7777;
  if (from.hash && unsaved) {
    const [before, after] = await Promise.all([from, to].map(async ({ hash }) => hash && decode(files, target, hash)));
    if (!before || (content && (!after || isLink(to.mode)))) throw new Error('it has unsaved changes');
    await files.workspace.write([{ path: target, before: before.text, after: after ? after.text : undefined }]);
  } else if (from.hash && content && !isLink(from.mode) && !isLink(to.mode) && !unlink) {
    if (!((from.mode ?? 0) & constants.S_IWUSR)) chmodSync(target, mode | constants.S_IWUSR);
    if (from.hash !== to.hash) await allOrNone([overwrite(target, files.snapshots.get(from.hash), content)]);
  } else {
    if (from.hash) unlinkSync(target);
    if (content) mkdirSync(path.dirname(target), { recursive: true });
    if (content && isLink(to.mode)) symlinkSync(content, target);
    else if (content) writeFileSync(target, content, { flag: 'wx', mode });
  }
  if (content && !isLink(to.mode) && ((statOf(target)?.mode ?? 0) & 0o7777) !== mode) chmodSync(target, mode);
}

/** A log can be old, and a command can leave a link where a folder was. */
export function requireReachable({ roots }: Files, target: string): void {
  if (!rootOf(roots, target)) throw new Error('it is outside the workspace');
  if (isDiverted(target)) throw new Error('its folder is now a link');
}

function isDiverted(target: string): boolean {
  return realPath(path.dirname(target)) !== path.dirname(target);
}

/** An error's message as a phrase that follows a file's name. */
export function reasonOf(error: unknown): string {
  return messageOf(error).replace(/\.$/, '');
}
