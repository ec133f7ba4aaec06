import type { Classifier } from '../protocol/command';

/** Escapes, quoted text, and the redirections that are spelt with `&` or `|`. */
const INERT = /\\.|'[^']*'|"(?:\\.|[^"\\])*"|[<>]&|&>|>\|/gs;
const SUBSTITUTION = /[$<]\(([^()]*)\)|`([^`]*)`/g;
const SCRIPT_IN_QUOTES = /\b(?:ba|z|da)?sh\s+-\w*c\b/;

/**
 * Whether a command's exit code can be other than that of the builds in it, as with `npm test | tail` and
 * `npm test || true`. It errs towards yes.
 */
export async function masksExitCode(classifier: Classifier, command: string, cwd: string): Promise<boolean> {
  const text = command.replace(/[\s;]+$/, '');
  const blank = (inert: string): string => '_'.repeat(inert.length);
  const bare = text
    .replace(SCRIPT_IN_QUOTES.test(text) ? /[<>]&|&>/g : INERT, blank)
    .replace(/&&\s*/g, (and) => '\0'.padEnd(and.length));
  if (/\|\||(^|[\0;\n(])\s*!\s/.test(bare)) return true;
  const builds = async (part: string): Promise<boolean> =>
    (await classifier.classify(part, cwd)).parts.some((each) => each.class === 'build');
  for (const [, inner, quoted] of text.matchAll(SUBSTITUTION)) if (await builds(inner ?? quoted ?? '')) return true;
  const pipes = /\bset\s+(-\w+\s+)*-\w*o\s+pipefail\b/.test(bare) ? '' : '|';
  // `set -e` lets a failure pass on the left of `&&`.
  const lists = /\bset\s+-\w*e/.test(bare) && !bare.includes('\0') ? '' : ';\n';
  const last = Math.max(...Array.from(`&${pipes}${lists}`, (operator) => bare.lastIndexOf(operator)));
  if (last < 0) return false;
  // What is cut from a compound command cannot be parsed, and so is not `read` either.
  return (await classifier.classify(text.slice(0, last), cwd)).class !== 'read';
}
