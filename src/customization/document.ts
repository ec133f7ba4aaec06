// A Markdown file with front matter. Lenient, since these files are written for many hosts: only what makes one
// unusable is refused.
import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import type { Json } from '../common/json';
import { decodeText } from '../workspace/encoding';

const MAX_BYTES = 512 * 1024;
const MAX_FRONT_MATTER = 16 * 1024;
const FENCE = /^---+\s*$/;
/** `key: text` on one line, where the text opens no other YAML construct. */
const PLAIN_FIELD = /^( *[\w-]+):[ \t]+([^\s"'[{>|&*!#].*)$/;

/** A fault of a user's file. The message follows the file's name and line. */
export class FileError extends Error {
  constructor(
    message: string,
    readonly line = 1,
  ) {
    super(message);
  }
}

export class Document {
  constructor(
    /** Every scalar is text. */
    readonly fields: Json,
    /** The lines up to the end of the front matter. Empty in a file without any. */
    readonly head: readonly string[],
    readonly body: string,
    /** Where the body starts, from 1. */
    readonly bodyLine: number,
  ) {}

  lineOf(key: string): number {
    return this.head.findIndex((line) => line.trimStart().startsWith(`${key}:`)) + 1 || 1;
  }

  invalid(key: string, cause: string): FileError {
    return new FileError(`"${key}" ${cause}`, this.lineOf(key));
  }

  /** On one line, and `undefined` when it is empty. Throws for a list or a map. */
  text(key: string): string | undefined {
    const value = this.fields[key] ?? '';
    if (typeof value !== 'string') throw this.invalid(key, 'is not text; put it in quotes');
    return value.replace(/[\s\p{Cc}]+/gu, ' ').trim() || undefined;
  }

  /** `undefined` for anything but a yes or a no. */
  flag(key: string): boolean | undefined {
    const text = this.text(key) ?? '';
    return /^(true|yes|on)$/i.test(text) || (/^(false|no|off)$/i.test(text) ? false : undefined);
  }
}

/** Throws a `FileError`, or the system's. */
export async function readDocument(file: string): Promise<Document> {
  return parseDocument(await readText(file));
}

export async function parseDocument(text: string): Promise<Document> {
  const lines = text.split(/\r\n?|\n/);
  const open = lines.findIndex((line) => line.trim());
  const fenced = FENCE.test(lines[open] ?? '');
  const close = fenced ? lines.findIndex((line, index) => index > open && FENCE.test(line)) : -1;
  if (fenced && close < 0) throw new FileError('no --- line ends the front matter', open + 1);
  // The opening lines stay, blank, so that YAML counts lines as the file does.
  const head = fenced ? lines.slice(0, close).map((line, index) => (index > open ? withPlainSpaces(line) : '')) : [];
  const first = lines.findIndex((line, index) => index > close && line.trim());
  const body = first < 0 ? '' : lines.slice(first).join('\n').trimEnd();
  return new Document(fenced ? await fieldsOf(head) : {}, head, body, first < 0 ? 1 : first + 1);
}

export async function readText(file: string): Promise<string> {
  const stats = statSync(file);
  if (!stats.isFile()) throw new FileError('it is not a file');
  if (stats.size > MAX_BYTES) throw new FileError('it is larger than 512 KB');
  const bytes = readFileSync(file);
  const decoded = await decodeText(bytes, isUtf8(bytes) ? undefined : 'windows1252');
  if (!decoded) throw new FileError('it is not text');
  return decoded.text;
}

/** YAML takes neither a tab as indentation nor the no-break space of text that was copied from a web page. */
function withPlainSpaces(line: string): string {
  return line.replaceAll('\u00a0', ' ').replace(/^\t+/, (tabs) => '  '.repeat(tabs.length));
}

async function fieldsOf(lines: readonly string[]): Promise<Json> {
  if (lines.join('\n').length > MAX_FRONT_MATTER) throw new FileError('its front matter is larger than 16 KB');
  const { parseYaml } = await import('./yaml');
  const strict = parseYaml(lines.map(quoteHint));
  const parsed = 'fields' in strict ? strict : parseYaml(lines.map(quoteHint).map(quoteColons));
  if ('fields' in parsed) return parsed.fields;
  throw new FileError(`its front matter ${parsed.cause}`, parsed.line);
}

/** `argument-hint: [file] [format]` is the usual way to write it, and is no YAML. */
function quoteHint(line: string): string {
  return line.replace(
    /^(argument-hint:)[ \t]+(\[.*)$/,
    (_, key: string, hint: string) => `${key} ${JSON.stringify(hint)}`,
  );
}

/** Other hosts take `description: Use when: …`, and text that starts with a sign that YAML reserves. */
function quoteColons(line: string, index: number, lines: readonly string[]): string {
  const [, key, text] = PLAIN_FIELD.exec(line) ?? [];
  // An indented line is a field only under `metadata`, and a deeper line after a field goes on with its text.
  const parent = lines.slice(0, index + 1).findLast((above) => /^\S/.test(above));
  const isField = parent === line || parent?.trimEnd() === 'metadata:';
  const goesOn = (lines[index + 1] ?? '').search(/\S/) > line.search(/\S/);
  if (key === undefined || text === undefined || !isField || goesOn) return line;
  return /:(\s|$)|^([`@%,\]}]|[-?](\s|$))/.test(text) ? `${key}: ${JSON.stringify(text.trimEnd())}` : line;
}
