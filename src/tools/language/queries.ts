import { extname } from 'node:path';
import { Refusal } from '../../common/errors';
import { success } from '../../common/results';
import { sliceText } from '../../common/text';
import type { Position } from '../../protocol/language';
import type { ToolResult } from '../../protocol/results';
import { isInside } from '../../workspace/paths';
import { REAL_FILES, type Inquiry, type NamedSymbol } from './inquiry';

const MAX_RESULTS = 200;
const MAX_MESSAGE = 600;
const MAX_HOVER = 6000;
const MAX_STARTED = 3;
const NOT_SOURCE = /\.(md|txt|rst|json|ya?ml|toml|xml|html|svg|csv|lock|log|map|snap)$|[\\/][^.\\/]+$/i;
const SILENCE = 'The editor gives the same answer when it has no language server for a file.';

export async function diagnostics(inquiry: Inquiry, within: string | undefined): Promise<ToolResult> {
  const { language, workspace } = inquiry.host;
  const kind = within === undefined ? 'folder' : await workspace.kind(within);
  const file = kind === 'folder' ? undefined : within;
  if (file !== undefined) await mustBeReal(inquiry, file);
  const found = (await language.diagnostics(file, inquiry.asking))
    .filter(({ path }) => path === file || (inquiry.asking.readable(path) && (!within || isInside(within, path))))
    .sort((a, b) => a.severity.localeCompare(b.severity) || byPlace(a, b));
  const lines = await listed(found, async ({ path, line, column, severity, message, source }) => {
    const text = cut(inquiry, (await inquiry.mask(message, [path])).replace(/\s+/g, ' '), MAX_MESSAGE);
    return `${inquiry.name(path)}:${line + 1}:${column + 1}: ${severity}: ${text}${source && ` [${source}]`}`;
  });
  const none = file
    ? `[No error or warning. ${SILENCE}]`
    : '[No file was checked for this call, and the editor lists no problem. Most servers check only open files.]';
  return answer(inquiry, lines.length ? lines : [none]);
}

export function definition(inquiry: Inquiry, target: NamedSymbol): Promise<ToolResult> {
  return locations(inquiry, 'definition', target);
}

export function references(inquiry: Inquiry, target: NamedSymbol): Promise<ToolResult> {
  return locations(inquiry, 'references', target);
}

async function locations(
  inquiry: Inquiry,
  kind: 'definition' | 'references',
  target: NamedSymbol,
): Promise<ToolResult> {
  const place = await inquiry.locate(target);
  const asking = kind === 'references' ? await inquiry.askingEverywhere(target) : inquiry.asking;
  const all = await inquiry.host.language.locations(kind, place, asking);
  // Two uses on a line, or two servers' answers, make one line.
  const found = [...new Map(all.map((at) => [`${at.line} ${at.path}`, at])).values()].sort(byPlace);
  const shown = found.filter(({ path }) => path === target.path || inquiry.asking.readable(path));
  const lines = await listed(shown, (at) => inquiry.quote(at));
  const withheld = found.length - shown.length;
  if (withheld) lines.push(`[Left out, as outside the workspace or denied by the user's rules: ${withheld}.]`);
  return answer(inquiry, lines.length ? lines : [`[Nothing found. ${SILENCE}]`]);
}

export async function hover(inquiry: Inquiry, target: NamedSymbol): Promise<ToolResult> {
  const { language, hidden } = inquiry.host;
  const { asking } = inquiry;
  const at = await inquiry.locate(target);
  const texts = await language.hover(at, asking);
  if (!texts.length) return answer(inquiry, [`[Nothing found. ${SILENCE}]`]);
  // A hover quotes the declarations of the symbol and of its type.
  const declared = [
    ...(await language.locations('definition', at, asking)),
    ...(await language.locations('typeDefinition', at, asking)),
  ];
  const paths = [...new Set([at, ...declared].map(({ path }) => path))];
  if (paths.some((path) => hidden(path))) {
    throw new Refusal('denied', `${target.symbol}, or its type, is declared in a file that the user's rules deny.`);
  }
  const sources = paths.filter((path) => path === at.path || asking.readable(path));
  return answer(inquiry, [cut(inquiry, await inquiry.mask(texts.join('\n\n'), sources), MAX_HOVER)]);
}

export async function symbols(inquiry: Inquiry, query: string, near: string | undefined): Promise<ToolResult> {
  if (near !== undefined) await mustBeReal(inquiry, near);
  const found = await inquiry.host.language.symbols(
    query,
    near === undefined ? await filesNaming(inquiry, query) : [near],
    inquiry.asking,
  );
  const lines = await listed(
    found.filter(({ path }) => inquiry.asking.readable(path)),
    async ({ path, line, kind, name, container }) => {
      const label = await inquiry.mask(container ? `${name} in ${container}` : name, [path]);
      return `${inquiry.name(path)}:${line + 1}: ${kind} ${cut(inquiry, label, MAX_MESSAGE)}`;
    },
  );
  const none = `[No symbol found. ${SILENCE}]`;
  return answer(inquiry, lines.length ? lines : [none]);
}

/** For each of a few kinds of source file, the one that has `name` most often. Opening it starts its server. */
async function filesNaming(inquiry: Inquiry, name: string): Promise<string[]> {
  const hits = await inquiry.filesWith(name.toLowerCase(), (file) => !NOT_SOURCE.test(file));
  const byKind = new Map<string, string>();
  for (const [file] of [...hits].sort(([, a], [, b]) => b.length - a.length)) {
    if (byKind.size === MAX_STARTED) break;
    if (byKind.has(extname(file))) continue;
    if ((await inquiry.host.language.text(file).catch(() => undefined)) !== undefined) byKind.set(extname(file), file);
  }
  return [...byKind.values()];
}

/** Refuses a file that is missing, binary or huge, or that exists only as a staged change. */
async function mustBeReal(inquiry: Inquiry, path: string): Promise<void> {
  try {
    await inquiry.host.language.text(path);
  } catch (error) {
    throw error instanceof Refusal ? inquiry.refusal(error.code, error.message) : error;
  }
}

function byPlace(a: Position, b: Position): number {
  return a.path === b.path ? a.line - b.line || a.column - b.column : a.path < b.path ? -1 : 1;
}

async function listed<Item>(items: readonly Item[], show: (item: Item) => Promise<string>): Promise<string[]> {
  const lines = await Promise.all(items.slice(0, MAX_RESULTS).map(show));
  return items.length > MAX_RESULTS ? [...lines, `[The first ${MAX_RESULTS} of ${items.length}.]`] : lines;
}

/** Masked first: a cut could leave the start of a secret that is no longer recognised. */
function cut({ host }: Inquiry, text: string, length: number): string {
  if (text.length <= length) return text;
  return `${sliceText(host.redactor.redact(text).text, 0, length)}…`;
}

function answer({ staged }: Inquiry, lines: string[]): ToolResult {
  return success([...lines, ...(staged ? [REAL_FILES] : [])].join('\n'));
}
