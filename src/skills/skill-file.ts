// One `SKILL.md`. Lenient, since skills are written for many hosts: only what makes a skill unusable is refused.
import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { isRecord, type Json } from '../common/json';
import { sliceText } from '../common/text';
import { decodeText } from '../workspace/encoding';

const MAX_BYTES = 512 * 1024;
const MAX_FRONT_MATTER = 16 * 1024;
const MAX_DESCRIPTION = 1024;
const MAX_NEEDS = 50;
const NAME = /^[\p{L}\p{N}][\p{L}\p{N}\p{M}_.:-]{0,63}$/u;
const FENCE = /^---+\s*$/;
/** `key: text` on one line, where the text opens no other YAML construct. */
const PLAIN_FIELD = /^( *[\w-]+):[ \t]+([^\s"'[{>|&*!#].*)$/;

export interface SkillFile {
  name: string;
  description: string;
  compatibility?: string;
  /** What its slash command takes. */
  argumentHint?: string;
  forModel: boolean;
  forUser: boolean;
  /** `mcp__SERVER__TOOL`, or `mcp__SERVER` for any tool of a server. */
  mcpTools: string[];
  programs: string[];
  body: string;
  /** Where the body starts, from 1. */
  bodyLine: number;
}

export class SkillError extends Error {
  constructor(
    message: string,
    readonly line = 1,
  ) {
    super(message);
  }
}

/** Throws a `SkillError`, or the system's. */
export async function readSkillFile(file: string): Promise<SkillFile> {
  const lines = (await textOf(file)).split(/\r\n?|\n/);
  const open = lines.findIndex((line) => line.trim());
  if (!FENCE.test(lines[open] ?? '')) throw new SkillError('it does not start with a --- line and front matter');
  const close = lines.findIndex((line, index) => index > open && FENCE.test(line));
  if (close < 0) throw new SkillError('no --- line ends the front matter', open + 1);
  // The opening lines stay, blank, so that YAML counts lines as the file does.
  const head = lines.slice(0, close).map((line, index) => (index > open ? withPlainSpaces(line) : ''));
  const fields = await fieldsOf(head);
  const invalid = (key: string, cause: string): SkillError =>
    new SkillError(`"${key}" ${cause}`, head.findIndex((line) => line.trimStart().startsWith(`${key}:`)) + 1 || 1);
  const text = (key: string): string | undefined => {
    const value = fields[key] ?? '';
    if (typeof value !== 'string') throw invalid(key, 'is not text; put it in quotes');
    return value.replace(/[\s\p{Cc}]+/gu, ' ').trim() || undefined;
  };
  const is = (key: string, words: RegExp): boolean => words.test(text(key) ?? '');

  const name = (text('name') ?? path.basename(path.dirname(file))).normalize().replaceAll(' ', '-');
  if (!NAME.test(name)) throw invalid('name', 'takes 1 to 64 letters, digits and hyphens');
  const description = text('description');
  if (!description) throw invalid('description', 'is missing, and a skill is chosen by it');
  const metadata = isRecord(fields.metadata) ? fields.metadata : {};
  const needed = wordsOf(metadata['mcp-tools']);
  const malformed = needed.find((tool) => !tool.startsWith('mcp__'));
  if (malformed) throw invalid('mcp-tools', `takes names of the form mcp__SERVER__TOOL, not ${malformed}`);
  const allowed = wordsOf(fields['allowed-tools']).filter((tool) => tool.startsWith('mcp__'));
  const first = lines.findIndex((line, index) => index > close && line.trim());
  return {
    name,
    description: sliceText(description, 0, MAX_DESCRIPTION),
    compatibility: typeof fields.compatibility === 'string' ? text('compatibility') : undefined,
    argumentHint: typeof fields['argument-hint'] === 'string' ? text('argument-hint') : undefined,
    forModel: !is('disable-model-invocation', /^(true|yes|on)$/i),
    forUser: !is('user-invocable', /^(false|no|off)$/i),
    mcpTools: [...new Set([...needed, ...allowed].map((tool) => tool.replace(/__\*$/, '')))].slice(0, MAX_NEEDS),
    programs: wordsOf(metadata.programs).slice(0, MAX_NEEDS),
    body: first < 0 ? '' : lines.slice(first).join('\n').trimEnd(),
    bodyLine: first < 0 ? 1 : first + 1,
  };
}

async function textOf(file: string): Promise<string> {
  const stats = statSync(file);
  if (!stats.isFile()) throw new SkillError('it is not a file');
  if (stats.size > MAX_BYTES) throw new SkillError('it is larger than 512 KB');
  const bytes = readFileSync(file);
  const decoded = await decodeText(bytes, isUtf8(bytes) ? undefined : 'windows1252');
  if (!decoded) throw new SkillError('it is not text');
  return decoded.text;
}

/** YAML takes neither a tab as indentation nor the no-break space of text that was copied from a web page. */
function withPlainSpaces(line: string): string {
  return line.replaceAll('\u00a0', ' ').replace(/^\t+/, (tabs) => '  '.repeat(tabs.length));
}

async function fieldsOf(lines: readonly string[]): Promise<Json> {
  if (lines.join('\n').length > MAX_FRONT_MATTER) throw new SkillError('its front matter is larger than 16 KB');
  const { parseYaml } = await import('./yaml');
  const strict = parseYaml(lines.map(quoteHint));
  const parsed = 'fields' in strict ? strict : parseYaml(lines.map(quoteHint).map(quoteColons));
  if ('fields' in parsed) return parsed.fields;
  throw new SkillError(`its front matter ${parsed.cause}`, parsed.line);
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

function wordsOf(value: unknown): string[] {
  return [value].flat().flatMap((item) => (typeof item === 'string' ? (item.match(/[^\s,]+/g) ?? []) : []));
}
