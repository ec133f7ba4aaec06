// Two scans show what changed while a call ran, not who changed it. This is what else is known.
import path from 'node:path';
import type { ChangedFile } from '../protocol/changes';
import type { Effect } from '../protocol/effects';
import type { Root } from '../protocol/workspace';
import { statOf } from '../workspace/file-state';
import { isInside, realPath, rootOf } from '../workspace/paths';

type Change = Omit<ChangedFile, 'name'>;

/** A file's content at one moment. Empty when there was no file. */
export interface Version {
  hash?: string;
  mode?: number;
}

/** A write by someone else during the call. A side is absent when it is not known. */
export interface ForeignWrite {
  path: string;
  from?: Version;
  to?: Version;
}

export function changeOf(target: string, from: Version, to: Version): Change {
  return {
    path: target,
    ...(from.hash && { before: from.hash, beforeMode: from.mode }),
    ...(to.hash && { after: to.hash, afterMode: to.mode }),
  };
}

export function asForeign({ path: target, before, beforeMode, after, afterMode }: Change): ForeignWrite {
  return { path: target, from: { hash: before, mode: beforeMode }, to: { hash: after, mode: afterMode } };
}

/** Leaves the call with what happened to each file before, between and after the writes of others. */
export function withoutForeign(
  changes: readonly Change[],
  writes: readonly ForeignWrite[],
  now: (path: string) => Version | undefined,
): Change[] {
  const byPath = new Map(changes.map((change) => [change.path, change]));
  const foreign = new Map<string, ForeignWrite[]>();
  for (const write of writes) foreign.set(write.path, [...(foreign.get(write.path) ?? []), write]);
  for (const [target, theirs] of foreign) {
    const whole = byPath.get(target);
    const end = whole ? { hash: whole.after, mode: whole.afterMode } : now(target);
    const start = whole ? { hash: whole.before, mode: whole.beforeMode } : end;
    const starts = [start, ...theirs.map(({ to }) => to)];
    const ends = [...theirs.map(({ from }) => from), end];
    const own = starts.flatMap((from, index) => {
      const to = ends[index];
      if (!from || !to) return [undefined];
      return from.hash === to.hash ? [] : [changeOf(target, from, to)];
    });
    if (!own.length) byPath.delete(target);
    else if (own.length === 1 && own[0]) byPath.set(target, { ...own[0], ...(whole?.ignored && { ignored: true }) });
    else if (whole) byPath.set(target, { ...whole, uncertain: 'it was also saved in the editor while the call ran' });
  }
  // What a folder holds goes with it when the user deletes or renames it.
  const vague = writes.filter(({ from, to }) => !from || !to);
  return [...byPath.values()].map((change) =>
    !change.uncertain && vague.some((write) => isInside(write.path, change.path))
      ? { ...change, uncertain: 'its folder was changed in the editor while the call ran' }
      : change,
  );
}

/** Programs that write only where their own text says. */
const LITERAL = new Set('cat chmod cp date echo ln ls mkdir mv printf rm rmdir sed sleep tee touch true'.split(' '));

/** True when the effects are plain file commands, and no part of this path stands in their text. */
export function cannotHaveWritten(effects: readonly Effect[], roots: readonly Root[], target: string): boolean {
  const root = rootOf(roots, target);
  if (!root) return false;
  const names = path.relative(root.path, target).split(path.sep);
  return effects.every((effect) => {
    if (effect.kind !== 'command') return false;
    const { command } = effect;
    const plain = command.replaceAll(/["'\\]/g, '');
    const words = plain.split(/[\s;|&<>]+/);
    // An operator inside quotes splits the text too, which only ever makes it look less plain than it is.
    const programs = command.split(/[;|&\n]+/).flatMap((part) => /\S+/.exec(part) ?? []);
    if (!programs.every((program) => LITERAL.has(program)) || /[*?[{($`~]/.test(command)) return false;
    // A folder as an operand stands for whatever it holds.
    if (words.some((word) => word.endsWith('/.') || (word && isInside(path.resolve(root.path, word), root.path))))
      return false;
    const text = `${command} ${plain}`.toLowerCase();
    // The stem covers a backup such as `a.txt.bak`.
    if (names.some((name) => mentions(text, name) || mentions(text, path.parse(name).name))) return false;
    return !words.some((word) => word && leadsTo(path.resolve(roots[0]?.path ?? '', word), target));
  });
}

/** Through a symbolic or a hard link. */
function leadsTo(named: string, target: string): boolean {
  try {
    const real = realPath(named);
    const inode = statOf(real)?.ino;
    return isInside(real, target) || (inode !== undefined && inode === statOf(target)?.ino);
  } catch {
    return false;
  }
}

/** As the end of a path: `src/a` names `a`, and not all of `src`. */
function mentions(text: string, name: string): boolean {
  const escaped = name.toLowerCase().replaceAll(/[^\p{L}\p{N}]/gu, '.');
  return new RegExp(`(?<![\\w.-])${escaped}(?![\\w-]|/[\\w.])`, 'u').test(text);
}
