// What stands between a language server and the model: confinement, path rules and redaction.
import { cached } from '../../common/collections';
import { Refusal } from '../../common/errors';
import { displayLines, escapeRegExp, shorten } from '../../common/text';
import type { EditHost } from '../../edits/apply';
import { holdsCredentials, isBelays } from '../../policy/protected';
import { PLACEHOLDER } from '../../policy/secrets/placeholders';
import type { Logged } from '../../protocol/events';
import type { Asking, LanguageServers, Position } from '../../protocol/language';
import type { CallScope } from '../../protocol/tool';
import type { VisibleFiles } from '../../protocol/visible-files';
import { displayPath, rootOf } from '../../workspace/paths';
import { searchFiles, type Hit } from '../../workspace/search';

const MAX_CHANGED = 20;
/** A server may shorten a long literal, so the first this many characters of a secret are masked as the secret. */
const MIN_PREFIX = 12;
const LINE_WIDTH = 200;
const JAVASCRIPT = /\.[cm]?jsx?$/;
const MAX_LOOSE_FILES = 100;

export const REAL_FILES = "[Language servers see the user's real files, without the staged changes.]";

export interface LanguageHost extends EditHost, VisibleFiles {
  home: string;
  assets: string;
  language: LanguageServers;
}

/** A symbol as the model names it. `line` counts from 1. */
export interface NamedSymbol {
  path: string;
  line: number;
  symbol: string;
  occurrence?: number;
}

interface Source {
  raw: string[];
  /** The lines as `read_file` shows them. */
  shown: string[];
  /** Each masked value, with its placeholder. */
  secrets: [string, string][];
}

export async function inquire(host: LanguageHost, call: CallScope): Promise<Inquiry> {
  await host.redactor.refresh();
  return new Inquiry(host, call);
}

/** One call's dealings with the servers. */
export class Inquiry {
  readonly asking: Asking;
  readonly staged: boolean;
  private readonly sources = new Map<string, Promise<Source>>();

  constructor(
    readonly host: LanguageHost,
    { journal, signal, mode }: CallScope,
  ) {
    const readable = (path: string): boolean =>
      rootOf(host.roots, path) !== undefined && !host.hidden(path) && !holdsCredentials(path) && !isBelays(host, path);
    this.asking = { signal, readable, preload: lastChanged(journal.events).filter(readable) };
    this.staged = mode() === 'staged';
  }

  name(path: string): string {
    return displayPath(this.host.roots, path);
  }

  /** In staged mode it says which files the servers see, since that may be the cause. */
  refusal(code: string, text: string): Refusal {
    return new Refusal(code, this.staged ? `${text}\n${REAL_FILES}` : text);
  }

  /** The symbol is sought in the masked line first, so that a guess cannot spell out a secret. */
  async locate({ path, line, symbol, occurrence = 1 }: NamedSymbol): Promise<Position> {
    const { raw, shown } = await this.source(path).catch((error: unknown) => {
      throw error instanceof Refusal ? this.refusal(error.code, error.message) : error;
    });
    const masked = shown[line - 1];
    if (masked === undefined) throw this.refusal('out_of_range', `${this.name(path)} has ${shown.length} lines.`);
    const times = columnsOf(symbol, masked).length;
    const column = occurrence > times ? undefined : columnsOf(symbol, raw[line - 1] ?? '')[occurrence - 1];
    if (column !== undefined) return { path, line: line - 1, column };
    const how = times ? `is ${times === 1 ? 'only once' : `only ${times} times`}` : 'is not';
    throw this.refusal(
      'no_match',
      `"${symbol}" ${how} on line ${line} of ${this.name(path)}, which is: ${clip(masked)}`,
    );
  }

  /** For a question about every use. Without a jsconfig.json, JavaScript's server knows no importer that is closed. */
  async askingEverywhere({ path, symbol }: NamedSymbol): Promise<Asking> {
    if (!JAVASCRIPT.test(path)) return this.asking;
    const hits = await this.filesWith(symbol.split('.').at(-1) ?? symbol, (file) => JAVASCRIPT.test(file));
    return { ...this.asking, preload: [...this.asking.preload, ...[...hits.keys()].sort().slice(0, MAX_LOOSE_FILES)] };
  }

  /** The readable files on disk whose text has something like `name`. */
  async filesWith(name: string, wanted: (file: string) => boolean): Promise<Map<string, Hit[]>> {
    const { assets, roots } = this.host;
    const { signal, readable } = this.asking;
    const area = { paths: roots.map((root) => root.path), includes: (file: string) => wanted(file) && readable(file) };
    return (await searchFiles({ assets, signal }, name.replace(/[^\p{L}\p{N}_]+/gu, '.*'), area)).hits;
  }

  /** `path:line: text`. A file that cannot be read is still named. */
  async quote({ path, line }: Position): Promise<string> {
    const source = await this.source(path).catch(() => undefined);
    return `${this.name(path)}:${line + 1}: ${clip(source?.shown[line] ?? '')}`.trimEnd();
  }

  /** Masks the secrets of `paths` in `text`: a server quotes a value without the context that the redactor needs. */
  async mask(text: string, paths: readonly string[]): Promise<string> {
    const sources = await Promise.all(paths.map((path) => this.source(path).catch(() => undefined)));
    const secrets = sources.flatMap((source) => source?.secrets ?? []).sort(([a], [b]) => b.length - a.length);
    return secrets.reduce((all, [secret, placeholder]) => replaceSecret(all, secret, placeholder), text);
  }

  private source(path: string): Promise<Source> {
    return cached(this.sources, path, () => this.load(path));
  }

  private async load(path: string): Promise<Source> {
    const { language, redactor } = this.host;
    const text = await language.text(path);
    const masked = redactor.redact(text).text;
    const placeholders = [...new Set(masked.match(PLACEHOLDER))];
    const values = redactor.reveal(placeholders.join('\n'), text).split('\n');
    const secrets = placeholders.map((placeholder, index): [string, string] => [
      values[index] ?? placeholder,
      placeholder,
    ]);
    return { raw: linesOf(text), shown: linesOf(masked), secrets };
  }
}

/** To a language server, an empty file has one line. */
function linesOf(text: string): string[] {
  return text ? displayLines(text) : [''];
}

function clip(line: string): string {
  return shorten(line.trim(), LINE_WIDTH);
}

/** Where `symbol` stands as a whole word. Of `cart.total`, the last name is meant. */
function columnsOf(symbol: string, line: string): number[] {
  const last = /^[\p{L}\p{N}_$.:]+(\.|::)(?=[\p{L}_$])/u.exec(symbol)?.[0].length ?? 0;
  const word = new RegExp(`(?<![\\p{L}\\p{N}_])${escapeRegExp(symbol)}(?![\\p{L}\\p{N}_$])`, 'gu');
  return Array.from(line.matchAll(word), ({ index }) => index + last);
}

function replaceSecret(text: string, secret: string, placeholder: string): string {
  const [first = '', ...rest] = text.split(secret.slice(0, MIN_PREFIX));
  const tail = secret.slice(MIN_PREFIX);
  return rest.reduce((all, piece) => {
    let length = 0;
    while (length < tail.length && piece[length] === tail[length]) length++;
    return all + placeholder + piece.slice(length);
  }, first);
}

function lastChanged(events: readonly Logged[]): string[] {
  const paths = new Set<string>();
  for (const event of events.toReversed()) {
    if (event.type !== 'files_changed' && event.type !== 'files_restored') continue;
    for (const { path, after, ignored } of event.files) if (after && !ignored) paths.add(path);
    if (paths.size >= MAX_CHANGED) break;
  }
  return [...paths].slice(0, MAX_CHANGED);
}
