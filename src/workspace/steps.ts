// Changes to files that can be taken back, so that a change to several is made to all or to none.
import { closeSync, constants, ftruncateSync, openSync, writeFileSync } from 'node:fs';
import fs from 'node:fs/promises';
import path from 'node:path';
import { codeOf, messageOf, Refusal } from '../common/errors';

/** Registers how to take back what a step has done, or is about to do. */
export type OnFailure = (undo: () => unknown) => void;
export type Step = (onFailure: OnFailure) => Promise<void> | void;

export async function allOrNone(steps: readonly Step[]): Promise<void> {
  const undos: (() => unknown)[] = [];
  try {
    for (const step of steps) await step((undo) => undos.push(undo));
  } catch (error) {
    const stuck: string[] = [];
    for (const undo of undos.reverse()) {
      try {
        await undo();
      } catch (cause) {
        stuck.push(messageOf(cause));
      }
    }
    const outcome = stuck.length ? `Not every file could be put back: ${stuck.join('; ')}` : 'No file was changed.';
    const code = error instanceof Refusal ? error.code : 'write_failed';
    throw new Refusal(code, `${messageOf(error).replace(/\.?$/, '.')} ${outcome}`);
  }
}

/** In place, so that mode, owner, attributes and hard links stay. */
export function overwrite(file: string, before: Buffer, after: Buffer): Step {
  const open = (): number => openSync(file, constants.O_WRONLY | constants.O_NOFOLLOW);
  return (onFailure) => {
    const descriptor = open();
    onFailure(() => fill(open(), before));
    fill(descriptor, after);
  };
}

export function create(file: string, bytes: Buffer): Step {
  return async (onFailure) => {
    await makeParents(file, onFailure);
    const descriptor = openSync(file, 'wx');
    onFailure(() => fs.rm(file));
    fill(descriptor, bytes);
  };
}

/** Synchronous: in a pause between these calls, an editor would load the half-written file, and could save it. */
function fill(descriptor: number, bytes: Buffer): void {
  try {
    writeFileSync(descriptor, bytes);
    // Cut to length last: the old content's blocks stay allocated, so it can be put back on a full disk.
    ftruncateSync(descriptor, bytes.length);
  } finally {
    closeSync(descriptor);
  }
}

export function remove(file: string, bytes: Buffer): Step {
  return async (onFailure) => {
    const { mode } = await fs.stat(file);
    await fs.unlink(file);
    onFailure(() => {
      fill(openSync(file, 'wx', mode), bytes);
      return fs.chmod(file, mode);
    });
  };
}

export function move(from: string, to: string): Step {
  const rename = (source: string, target: string): Promise<void> =>
    fs.rename(source, target).catch(async (error: unknown) => {
      if (codeOf(error) !== 'EXDEV') throw error;
      await fs.copyFile(source, target, constants.COPYFILE_EXCL);
      await fs.unlink(source);
    });
  return async (onFailure) => {
    await makeParents(to, onFailure);
    await rename(from, to);
    onFailure(() => rename(to, from));
  };
}

async function makeParents(file: string, onFailure: OnFailure): Promise<void> {
  const folder = path.dirname(file);
  if (await fs.stat(folder).catch(() => undefined)) return;
  await makeParents(folder, onFailure);
  await fs.mkdir(folder);
  onFailure(() => fs.rmdir(folder));
}
