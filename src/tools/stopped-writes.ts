// Reads from a command's output which writes the sandbox stopped.
import path from 'node:path';
import type { CommandPart } from '../protocol/command';

const CAUSE =
  process.platform === 'darwin' ? /read-only file ?system|operation not permitted/i : /read-only file ?system|EROFS/i;
/** Java's tools often leave the cause out. */
const NOT_CREATED = /(could not|cannot|unable to|failed to) create/i;
const OTHER_CAUSE = /no such file|exists|(not|is) a directory|nonexistent|denied|no space|too (long|many)/i;
/** Rust's tools give the cause a line of its own, a little below the path. */
const BARE_CAUSE = /^\s*(\d+: |Caused by: )?[a-z -]+ \(os error \d+\)$/i;
/** As in `/usr/bin/bash: line 1: …`. */
const REPORTER = /^\/\S+: (?=.*: )/;
const PATH_IN_TEXT = /['"`‘]((?:\.\.)?\/[^'"`’\n]+)['"`’]|(?<![\w./:])((?:\.\.)?\/[^\s'"`:,;()[\]]+)/g;

export interface StoppedWrite {
  /** An absolute path, whose links have not been followed. */
  file: string;
  /** Whether the program speaks of it as a folder. */
  isFolder: boolean;
}

/** `parts` are those of the command, which began in `cwd`. A write whose path is not certain is left out. */
export function stoppedWrites(output: string, parts: readonly CommandPart[], cwd: string): StoppedWrite[] {
  const written = parts.flatMap(({ writes = [], removes = [] }) => [...writes, ...removes]);
  const moved = parts.some(({ words }) => /^(cd|pushd)$/.test(words[0] ?? ''));
  const lines = output.split('\n').map((line) => line.replace(REPORTER, ''));
  return lines.flatMap((line, index) => {
    if (!CAUSE.test(line) && (!NOT_CREATED.test(line) || OTHER_CAUSE.test(line))) return [];
    const above = BARE_CAUSE.test(line) ? lines.slice(Math.max(0, index - 3), index) : [];
    const report = above.findLast(lastPathIn) ?? line;
    const named = lastPathIn(report);
    const isCertain = named !== undefined && (path.isAbsolute(named) || !moved);
    const words = report.split(/[\s/'"`‘’:]/);
    const file = isCertain ? path.resolve(cwd, named) : written.find((each) => words.includes(path.basename(each)));
    return file ? [{ file, isFolder: /mkdir|director|folder|repository/i.test(report) }] : [];
  });
}

function lastPathIn(line: string): string | undefined {
  const [, quoted, bare] = [...line.matchAll(PATH_IN_TEXT)].at(-1) ?? [];
  return quoted ?? bare?.replace(/\.$/, '');
}
