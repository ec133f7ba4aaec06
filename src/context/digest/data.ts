// Searches, tables and JSON.
import { parseJson } from '../../common/json';
import { cut, leading, select, type TokenLimit } from './select';

const MAX_JSON = 16_000_000;

/** Every file's first match comes before any file's second. */
export function digestSearch(text: string, limit: TokenLimit): string {
  const seen = new Map<string, number>();
  const lines = text.split('\n').map((line) => cut(line.replace(/^(.{1,300}?:\d+:)\s+/, '$1'), 200));
  const ranks = lines.map((line) => {
    const file = /^(.+?):\d+:/.exec(line)?.[1];
    if (file === undefined) return line.trim() ? 0.5 : undefined;
    seen.set(file, (seen.get(file) ?? -1) + 1);
    return seen.get(file);
  });
  return select(lines, ranks, limit);
}

/** The shape, the number of rows and a sample, of CSV or TSV. */
export function digestTable(text: string, limit: TokenLimit): string {
  const lines = text.trim().split(/\r?\n/);
  const header = (lines[0] ?? '').slice(0, 5_000).replace(/"[^"]*"/g, '');
  const columns = Math.max(...['\t', ',', ';', '|'].map((separator) => header.split(separator).length));
  // A line in brackets is the host's, such as the range of a read.
  const rows = lines.slice(1).filter((line) => !/^(?:\[.*\])?$/.test(line)).length;
  const ranks = lines.map((_, index) => (index < 12 ? index : index >= lines.length - 3 ? 3 : undefined));
  const shape = `A table of ${columns} columns and ${rows} rows after the first:`;
  return `${shape}\n${select(lines, ranks, { ...limit, tokens: limit.tokens - 20 })}`;
}

/** The shape with the length of each array, and a sample. Takes JSON lines too. `undefined` for any other text. */
export function digestJson(text: string, limit: TokenLimit): string | undefined {
  const found = findJson(text);
  if (!found) return undefined;
  const shape = leading(shapeOf(found.value, 5), { ...limit, tokens: Math.floor(limit.tokens / 2) });
  const sample = JSON.stringify(sampleOf(found.value, 5));
  return leading([...found.around, `JSON of the shape ${shape}`, `Sample: ${sample}`].join('\n'), limit);
}

/** `around` are the few lines before and after it, such as an exit status. */
function findJson(text: string): { value: unknown; around: string[] } | undefined {
  const start = text.slice(0, 400).search(/^\s*[[{]/m);
  if (start < 0 || text.length > MAX_JSON) return undefined;
  const end = Math.max(text.lastIndexOf('}'), text.lastIndexOf(']')) + 1;
  if (text.length - end > 400) return undefined;
  const body = text.slice(start, end).trim();
  const around = [text.slice(0, start).trim(), text.slice(end).trim()].filter(Boolean);
  const value = parseJson(body) ?? parseJson(`[${body.replace(/\s*\n\s*/g, ',')}]`);
  return value === undefined ? undefined : { value, around };
}

const MAX_KEYS = 20;

function shapeOf(value: unknown, depth: number): string {
  if (value === null || typeof value !== 'object') return value === null ? 'null' : typeof value;
  if (Array.isArray(value)) {
    return value.length && depth ? `[${value.length} × ${shapeOf(value[0], depth - 1)}]` : `[${value.length} items]`;
  }
  const entries = Object.entries(value);
  if (!depth) return `{${entries.length} keys}`;
  const keys = entries.slice(0, MAX_KEYS).map(([key, item]) => `${cut(key, 60)}: ${shapeOf(item, depth - 1)}`);
  return `{${[...keys, ...(entries.length > MAX_KEYS ? [`… ${entries.length} keys in all`] : [])].join(', ')}}`;
}

function sampleOf(value: unknown, depth: number): unknown {
  if (typeof value === 'string') return cut(value, 200);
  if (value === null || typeof value !== 'object') return value;
  if (!depth) return '…';
  if (Array.isArray(value)) return value.slice(0, 3).map((item) => sampleOf(item, depth - 1));
  const entries = Object.entries(value).slice(0, MAX_KEYS);
  return Object.fromEntries(entries.map(([key, item]) => [key, sampleOf(item, depth - 1)]));
}
