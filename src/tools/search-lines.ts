// The lines that a search finds, as `read_file` would show them: unsaved, decoded, redacted, and a notebook as cells.
import { Refusal } from '../common/errors';
import { sliceText } from '../common/text';
import type { VisibleFiles } from '../protocol/visible-files';
import { isNotebook, parseNotebook } from '../workspace/notebook';
import { cellLines, type CellLines } from '../workspace/notebook-outputs';
import { displayPath } from '../workspace/paths';
import { listFiles, searchFiles, searchText, type Area, type Hit, type Search } from '../workspace/search';

const MAX_MATCHES = 200;
/** With their context. */
const MAX_LINES = 1000;
const MAX_CONTEXT = 200;
const LINE_WIDTH = 300;

/** `count` is of matches or files. `whole` is false when there may be more. */
export interface Found {
  lines: string[];
  count: number;
  whole: boolean;
}

/** As ripgrep prints them: `name:7:match`, `name-8-context`, and `--` between stretches. */
export async function findLines(
  host: VisibleFiles,
  search: Search,
  area: Area,
  { pattern, context }: { pattern: string; context: number },
): Promise<Found> {
  const isCells = (file: string): boolean => isNotebook(file) && area.includes(file);
  const [{ hits, whole }, unsaved, notebooks] = await Promise.all([
    searchFiles(search, pattern, area),
    unsavedIn(host, search, area),
    listFiles(search, { ...area, includes: isCells }, 'jupyter'),
  ]);
  // What these show is not what the disk has, so they may match although their bytes do not.
  for (const file of [...unsaved, ...notebooks.files]) hits.set(file, []);
  await host.redactor.refresh();
  const around = Math.min(context, MAX_CONTEXT);
  const lines: string[] = [];
  let count = 0;
  for (const file of [...hits.keys()].sort()) {
    const name = displayPath(host.roots, file);
    const read = await asRead(host, search, pattern, file, hits.get(file) ?? []);
    const source = around ? read.text.replace(/\n$/, '').split('\n') : [];
    /** The last line of this file that has been shown. */
    let shown = -1;
    const showUpTo = (last: number): void => {
      while (shown < Math.min(last, source.length))
        lines.push(`${name}-${++shown}-${excerpt(source[shown - 1] ?? '')}`);
    };
    for (const [index, { line, text, column }] of read.hits.entries()) {
      if (count >= MAX_MATCHES || lines.length >= MAX_LINES) return { lines, count, whole: false };
      const before = Math.max(0, line - around - 1);
      if (around && lines.length && before > shown) lines.push('--');
      shown = Math.max(shown, before);
      showUpTo(line - 1);
      lines.push(`${name}:${line}:${excerpt(text, column)}`);
      [shown, count] = [line, count + 1];
      showUpTo(Math.min(line + around, (read.hits[index + 1]?.line ?? Infinity) - 1));
    }
  }
  return { lines, count, whole };
}

async function unsavedIn({ workspace }: VisibleFiles, search: Search, area: Area): Promise<string[]> {
  const unsaved = workspace.unsaved();
  if (!unsaved.size) return [];
  return (await listFiles(search, { ...area, includes: (file) => unsaved.has(file) && area.includes(file) })).files;
}

/** Searching the redacted text also keeps a pattern from spelling out a secret by whether it matches. */
async function asRead(
  { workspace, redactor }: VisibleFiles,
  search: Search,
  pattern: string,
  file: string,
  hits: Hit[],
): Promise<{ hits: Hit[]; text: string }> {
  let read;
  try {
    read = await workspace.readText(file);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // Any other refusal means that the file has gone or has been swapped for a link.
    const kept = ['binary_file', 'file_too_large'].includes(error.code) ? hits : [];
    return { hits: kept.map((hit) => ({ ...hit, text: redactor.redact(hit.text).text })), text: '' };
  }
  const notebook = parseNotebook(file, read.text);
  if (notebook) return inCells(search, pattern, cellLines(notebook, redactor));
  const { text } = redactor.redact(read.text);
  const differs = read.unsaved || text !== read.text || hits.some((hit) => hit.text.includes('\uFFFD'));
  return { hits: differs ? await searchText(search, pattern, text) : hits, text };
}

/** A match in a cell's outputs has the number of the cell's last line. */
async function inCells(
  search: Search,
  pattern: string,
  { lines, outputs }: CellLines,
): Promise<{ hits: Hit[]; text: string }> {
  const rows = lines.flatMap((text, index) =>
    [text, ...(outputs.get(index + 1) ?? [])].map((each) => ({ text: each, line: index + 1 })),
  );
  const hits = await searchText(search, pattern, rows.map(({ text }) => text).join('\n'));
  return { hits: hits.map((hit) => ({ ...hit, line: rows[hit.line - 1]?.line ?? 1 })), text: lines.join('\n') };
}

/** `column` is where the match begins, in bytes. */
function excerpt(line: string, column = 0): string {
  const text = line.trimEnd();
  if (text.length <= LINE_WIDTH) return text;
  const start = Math.max(0, Buffer.from(text).toString('utf8', 0, column).length - LINE_WIDTH / 3);
  const end = start + LINE_WIDTH;
  return `${start > 0 ? '…' : ''}${sliceText(text, start, end)}${end < text.length ? '…' : ''}`;
}
