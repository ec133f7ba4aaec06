// What a command's own text says about the files that it can write.
import path from 'node:path';
import type { Root } from '../protocol/workspace';
import { statOf } from '../workspace/file-state';
import { isInside, realPath, rootOf } from '../workspace/paths';

/** Programs that write only where their own text says. */
const LITERAL = new Set('cat chmod cp date echo ln ls mkdir mv printf rm rmdir sed sleep tee touch true'.split(' '));

/** Only for a line of plain file commands is the answer `named` or `no`, by whether part of the path stands in it. */
export function mayHaveWritten(
  { roots, command }: { roots: readonly Root[]; command?: string },
  target: string,
): 'named' | 'possibly' | 'no' {
  const root = rootOf(roots, target);
  if (!root) return 'no';
  if (command === undefined) return 'possibly';
  const plain = command.replaceAll(/["'\\]/g, '');
  const words = plain.split(/[\s;|&<>]+/);
  // An operator inside quotes splits the text too, which only ever makes it look less plain than it is.
  const programs = command.split(/[;|&\n]+/).flatMap((part) => /\S+/.exec(part) ?? []);
  if (!programs.every((program) => LITERAL.has(program)) || /[*?[{($`~]/.test(command)) return 'possibly';
  // A folder as an operand stands for whatever it holds.
  if (words.some((word) => word.endsWith('/.') || (word && isInside(path.resolve(root.path, word), root.path))))
    return 'possibly';
  const text = `${command} ${plain}`.toLowerCase();
  const names = path.relative(root.path, target).split(path.sep);
  // The stem covers a backup such as `a.txt.bak`.
  if (names.some((name) => mentions(text, name) || mentions(text, path.parse(name).name))) return 'named';
  return words.some((word) => word && leadsTo(path.resolve(roots[0]?.path ?? '', word), target)) ? 'named' : 'no';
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
