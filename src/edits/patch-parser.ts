// Reads a unified diff or the `*** Begin Patch` form. Hunk counts are never trusted: a hunk ends where the next begins.
import { Refusal } from '../common/errors';

export interface PatchLine {
  mark: ' ' | '-' | '+';
  text: string;
}

export interface PatchHunk {
  lines: PatchLine[];
  /** Where a unified diff says that the old lines start, from 0. */
  at?: number;
  /** Lines that stand above the hunk, outermost first. */
  anchors: string[];
  atEnd?: boolean;
  /** The sides that end without a newline. */
  unterminated?: { old: boolean; new: boolean };
}

/** `from` is absent for a new file, and `to` for a deleted one. */
export interface FilePatch {
  from?: string;
  to?: string;
  hunks: PatchHunk[];
  /** The patch also sets a mode, which an edit leaves alone. */
  setsMode?: boolean;
}

const MAX_FILES = 200;
const SECTION = /^\*\*\* (Add|Update|Delete) File: *(.+)$/;

export function parsePatch(patch: string): FilePatch[] {
  const lines = patch.split(/\r?\n/);
  while (lines.length && /^(```+\s*)?$/.test(lines.at(-1) ?? '')) lines.pop();
  const files = lines.some((line) => SECTION.test(line)) ? parseEnvelope(lines) : parseUnified(lines);
  if (!files.length)
    throw invalid('It names no file: it has no "--- " and "+++ " lines, and no "*** Update File:" line.');
  if (files.length > MAX_FILES) throw invalid(`It has ${files.length} files, and the limit is ${MAX_FILES}.`);
  return files;
}

function invalid(cause: string): Refusal {
  return new Refusal('invalid_patch', `The patch cannot be read. ${cause} Nothing was changed.`);
}

/** Models and editors drop the space from a blank line of context. Such lines count only where more lines follow. */
function readBody(lines: readonly string[], first: number, ends: (index: number) => boolean, hunk: PatchHunk): number {
  let index = first;
  let blanks = 0;
  for (; index < lines.length && !ends(index); index++) {
    const line = lines[index] ?? '';
    const mark = line[0];
    if (mark === undefined) blanks++;
    else if (mark === '\\') {
      const side = hunk.lines.at(-1)?.mark;
      const { old, new: fresh } = hunk.unterminated ?? { old: false, new: false };
      hunk.unterminated = { old: old || side !== '+', new: fresh || side !== '-' };
    } else if (mark === ' ' || mark === '-' || mark === '+') {
      for (; blanks > 0; blanks--) hunk.lines.push({ mark: ' ', text: '' });
      hunk.lines.push({ mark, text: line.slice(1) });
    } else throw invalid(`Its line ${index + 1} is in a hunk, and does not begin with a space, "-" or "+".`);
  }
  return index;
}

function parseEnvelope(lines: readonly string[]): FilePatch[] {
  const files: FilePatch[] = [];
  const isHeader = (index: number): boolean => /^(\*\*\* |@@)/.test(lines[index] ?? '');
  let anchors: string[] = [];
  let closed = false;
  for (let index = 0; index < lines.length;) {
    const line = lines[index] ?? '';
    const file = closed ? undefined : files.at(-1);
    const [, verb, name] = SECTION.exec(line.trimEnd()) ?? [];
    if (name) {
      files.push({ from: verb === 'Add' ? undefined : name, to: verb === 'Delete' ? undefined : name, hunks: [] });
      [anchors, closed] = [[], false];
    } else if (file && !isHeader(index)) {
      const hunk: PatchHunk = { lines: [], anchors };
      index = readBody(lines, index, isHeader, hunk);
      hunk.atEnd = lines[index]?.trim() === '*** End of File';
      if (hunk.lines.length) file.hunks.push(hunk);
      anchors = [];
      continue;
    } else if (file && line.startsWith('*** Move to:')) file.to = line.slice('*** Move to:'.length).trim();
    else if (line.startsWith('@@')) {
      const anchor = line.replace(/^@@( *-\d.*)?/, '').replace(/@@\s*$/, '');
      if (anchor.trim()) anchors.push(anchor.trim());
    } else if (line.trim() === '*** End Patch') closed = true;
    else if (file && !/^\*\*\* (Begin Patch|End of File)\s*$/.test(line))
      throw invalid(`Its line ${index + 1} begins with "***", and is no known header.`);
    index++;
  }
  if (!closed && lines.some((line) => line.trim() === '*** Begin Patch'))
    throw invalid('It has no "*** End Patch" line, so it may have been cut short.');
  return files;
}

function parseUnified(lines: readonly string[]): FilePatch[] {
  const files: FilePatch[] = [];
  const starts = (index: number, prefix: string): boolean => lines[index]?.startsWith(prefix) ?? false;
  const isNames = (index: number): boolean => starts(index, '--- ') && starts(index + 1, '+++ ');
  const endsHunk = (index: number): boolean =>
    /^(@@|diff |Index: |Only in |Binary files )/.test(lines[index] ?? '') ||
    (isNames(index) && starts(index + 2, '@@')) ||
    // The signature that `git format-patch` ends with.
    (lines[index] === '-- ' && /^\d+\.\d+/.test(lines[index + 1] ?? ''));
  /** The file that a `diff --git` line began, until its first hunk. */
  let announced: FilePatch | undefined;
  for (let index = 0; index < lines.length;) {
    const line = lines[index] ?? '';
    if (line.startsWith('@@')) {
      const file = files.at(-1);
      if (!file) throw invalid(`Its line ${index + 1} begins a hunk before any "--- " and "+++ " lines name a file.`);
      const hunk: PatchHunk = { lines: [], anchors: [] };
      const [, start, count] = /^@@ *-(\d+)(?:,(\d+))?/.exec(line) ?? [];
      index = readBody(lines, index + 1, endsHunk, hunk);
      const inserts = hunk.lines.every(({ mark }) => mark === '+');
      if (start) hunk.at = Math.max(0, Number(start) - (inserts && count === '0' ? 0 : 1));
      if (hunk.lines.length) file.hunks.push(hunk);
      announced = undefined;
      continue;
    }
    if (line.startsWith('diff --git ')) files.push((announced = { ...gitNames(line), hunks: [] }));
    else if (isNames(index)) {
      const named = withoutPrefixes(headerName(line), headerName(lines[++index] ?? ''));
      // Only git's form renames. `diff -u a.c.orig a.c` names one file twice.
      const backup = named.from && named.to && /^(\.(orig|old|bak)|~)$/.test(named.from.replace(named.to, ''));
      if (announced) Object.assign(announced, named);
      else files.push({ from: backup ? named.to : named.from, to: named.to, hunks: [] });
      announced = undefined;
    } else if (/^(Binary files |GIT binary patch)/.test(line)) throw invalid('It changes a binary file.');
    else if (announced) readGitHeader(announced, line);
    else if (files.length && /^[-+]/.test(line) && line !== '-- ')
      throw invalid(`Its line ${index + 1} changes a line, and no "@@" line stands above it.`);
    index++;
  }
  return files;
}

function readGitHeader(file: FilePatch, line: string): void {
  const [, side, name] = /^rename (from|to) (.+)/.exec(line) ?? [];
  if (name) file[side === 'from' ? 'from' : 'to'] = unquote(name);
  if (line.startsWith('new file mode')) file.from = undefined;
  if (line.startsWith('deleted file mode')) file.to = undefined;
  if (/^new (mode|file mode 100755)/.test(line)) file.setsMode = true;
  if (line.startsWith('copy from')) throw invalid('It copies a file, which is not supported.');
  if (/ 1[26]0000$/.test(line)) throw invalid('It changes a symbolic link or a submodule.');
}

function gitNames(line: string): Pick<FilePatch, 'from' | 'to'> {
  const [, from = '', to = ''] =
    /^diff --git (.+?) ("?b\/.+)$/.exec(line) ?? /^diff --git (\S+) (.+)$/.exec(line) ?? [];
  return withoutPrefixes(unquote(from), unquote(to));
}

function headerName(line: string): string | undefined {
  const name = unquote(line.slice(4).replace(/\t.*/, '').trim());
  return name === '/dev/null' ? undefined : name;
}

function withoutPrefixes(from?: string, to?: string): Pick<FilePatch, 'from' | 'to'> {
  const prefixed = (from?.startsWith('a/') ?? true) && (to?.startsWith('b/') ?? true);
  return prefixed ? { from: from?.slice(2), to: to?.slice(2) } : { from, to };
}

/** git quotes an unusual name as C does, with its UTF-8 bytes in octal. */
function unquote(name: string): string {
  if (!/^".*"$/.test(name)) return name;
  const bytes = Buffer.from(name.slice(1, -1))
    .toString('latin1')
    .replace(/\\([0-7]{3}|.)/g, (_, escape: string) =>
      escape.length > 1 ? String.fromCharCode(parseInt(escape, 8)) : ({ t: '\t', n: '\n' }[escape] ?? escape),
    );
  return Buffer.from(bytes, 'latin1').toString();
}
