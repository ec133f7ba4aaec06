// Steps that change only the scratch folder, which holds nothing of the user's. They count as reading, so a command of
// such steps runs with the workspace read-only, and a link in the scratch folder can do no harm.
import path from 'node:path';
import type { ShellStep, Word } from '../../syntax/shell';

const PROGRAMS = ['mkdir', 'touch', 'rm', 'rmdir', 'mv', 'cp', 'tee'];
/** None of these takes a value. */
const OPTION = /^-[afprRv]+$/;

/** `holds` is asked about absolute paths. */
export function onlyChangesScratch(step: ShellStep, holds: (path: string) => boolean): boolean {
  // A pattern may stand only for the last name, and in a folder that is itself in the scratch folder.
  const inside = ({ text, dynamic }: Word): boolean => {
    const pattern = /[*?[]/.test(path.basename(text));
    const fixed = pattern ? path.dirname(text) : text;
    const plain = !dynamic && path.isAbsolute(text) && !/\.\.|[{$`]/.test(text) && !/[*?[]/.test(fixed);
    return plain && holds(path.resolve(fixed)) && (!pattern || holds(path.resolve(fixed, '..')));
  };
  if (step.kind === 'redirect') return step.writes && inside(step.target);
  if (step.kind !== 'run' || !PROGRAMS.includes(step.words[0]?.text ?? '')) return false;
  const operands = step.words.slice(1).filter(({ text }) => !OPTION.test(text));
  const changed = step.words[0]?.text === 'cp' ? operands.slice(-1) : operands;
  const known = operands.every(({ text, dynamic }) => !dynamic && !text.startsWith('-'));
  return known && changed.length > 0 && changed.every(inside);
}
