// Runs ripgrep. Every result is bounded while it is read, so a search that matches everything stays small.
import { spawn } from 'node:child_process';
import * as z from 'zod';
import { Refusal } from '../protocol/results';
import { ripgrepPath, WALK_FLAGS } from './ripgrep';

const DEADLINE_MS = 30_000;
const MAX_FILES = 100_000;
const MAX_HITS = 2000;

/** `column` is where the match begins, in bytes. */
export interface Hit {
  line: number;
  column: number;
  text: string;
}

export interface Search {
  assets: string;
  signal: AbortSignal;
}

/** Where to look: absolute paths, and which of the files under them count. */
export interface Area {
  paths: readonly string[];
  includes: (file: string) => boolean;
}

const Data = z.object({ text: z.string().optional(), bytes: z.string().optional() });
const Match = z.object({
  data: z.object({
    path: Data,
    lines: Data,
    line_number: z.number(),
    submatches: z.array(z.object({ start: z.number() })),
  }),
});

export async function listFiles(
  search: Search,
  { paths, includes }: Area,
): Promise<{ files: string[]; whole: boolean }> {
  const files: string[] = [];
  const whole = await ripgrep(search, [...WALK_FLAGS, '--files', '--null', '--', ...paths], '\0', (file) => {
    if (includes(file)) files.push(file);
    return files.length < MAX_FILES;
  });
  return { files: files.sort(), whole };
}

export async function searchFiles(
  search: Search,
  pattern: string,
  { paths, includes }: Area,
): Promise<{ hits: Map<string, Hit[]>; whole: boolean }> {
  const hits = new Map<string, Hit[]>();
  let count = 0;
  const args = [...WALK_FLAGS, '--max-filesize', '20M', ...matching(pattern), ...paths];
  const whole = await ripgrep(search, args, '\n', (record) => {
    const match = parseMatch(record);
    if (!match || !includes(match.file)) return true;
    if (!hits.has(match.file)) hits.set(match.file, []);
    hits.get(match.file)?.push(match.hit);
    return ++count < MAX_HITS;
  });
  return { hits, whole };
}

/** Searches text that is not on the disk, with the same engine. */
export async function searchText(search: Search, pattern: string, text: string): Promise<Hit[]> {
  const hits: Hit[] = [];
  const take = (record: string): boolean => {
    const match = parseMatch(record);
    if (match) hits.push(match.hit);
    return hits.length < MAX_HITS;
  };
  await ripgrep(search, ['--no-config', ...matching(pattern), '-'], '\n', take, text);
  return hits;
}

function matching(pattern: string): string[] {
  if (pattern.includes('\0')) throw new Refusal('invalid_pattern', 'The pattern contains a NUL character.');
  return ['--json', '--smart-case', '--crlf', '--engine', 'auto', '--regexp', pattern, '--'];
}

function parseMatch(record: string): { file: string; hit: Hit } | undefined {
  if (!record.startsWith('{"type":"match"')) return undefined;
  const { path, lines, line_number, submatches } = Match.parse(JSON.parse(record)).data;
  const decode = ({ text, bytes = '' }: z.infer<typeof Data>): string =>
    text ?? Buffer.from(bytes, 'base64').toString();
  return {
    file: decode(path),
    hit: { line: line_number, column: submatches[0]?.start ?? 0, text: decode(lines).trimEnd() },
  };
}

/** Gives each record to `take` until that returns false. Resolves to whether the search ran to its end. */
async function ripgrep(
  { assets, signal }: Search,
  args: string[],
  separator: string,
  take: (record: string) => boolean,
  input = '',
): Promise<boolean> {
  // With `--no-messages`, what is left on stderr is fatal; an unreadable file is not.
  const child = spawn(ripgrepPath(assets), ['--no-messages', ...args], {
    signal,
    timeout: DEADLINE_MS,
    windowsHide: true,
  });
  let complaint = '';
  let failure: Error | undefined;
  const closed = new Promise<NodeJS.Signals | null>((resolve) => child.on('close', (_, ended) => resolve(ended)));
  child.on('error', (error) => (failure = error));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (complaint = (complaint + text).slice(0, 1000)));
  child.stdin.on('error', () => undefined).end(input);
  try {
    let rest = '';
    for await (const chunk of child.stdout.setEncoding('utf8') as AsyncIterable<string>) {
      const records = chunk.split(separator);
      records[0] = rest + (records[0] ?? '');
      rest = records.pop() ?? '';
      if (!records.every(take)) return false;
    }
    const ended = await closed;
    if (failure) throw failure;
    if (child.exitCode === 2 && complaint) throw new Refusal('invalid_pattern', complaint.replace(/^rg: /, '').trim());
    return ended === null;
  } finally {
    child.kill();
  }
}
