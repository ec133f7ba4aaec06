import path from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { defineTool } from '../common/define-tool';
import { Refusal } from '../common/errors';
import { failure, success } from '../common/results';
import { sliceText } from '../common/text';
import type { Environment } from '../protocol/environment';
import type { ToolResult } from '../protocol/results';
import type { Tool } from '../protocol/tool';
import type { VisibleFiles } from '../protocol/visible-files';
import { displayPath, isInside, outermost, resolvePath, rootOf } from '../workspace/paths';
import { listFiles, searchFiles, searchText, type Area, type Hit, type Search } from '../workspace/search';

const MAX_LINES = 200;
const MAX_LISTED = 500;
const LINE_WIDTH = 300;

type SearchHost = VisibleFiles & Pick<Environment, 'assets'>;

export function searchCode(host: SearchHost): Tool {
  return defineTool({
    id: 'search_code',
    description:
      'Finds lines by regular expression (ripgrep, smart case), skipping ignored files. ' +
      'With an empty pattern, lists files. For locating code; not for reading it (read_file).',
    sideEffect: 'read',
    args: z.object({
      pattern: z.string().max(4000),
      path: z.string().optional().describe('File or folder'),
      glob: z.string().max(1000).optional().describe('Such as *.ts or src/**/*.py'),
    }),
    prepare({ pattern, path: within, glob }, { signal }) {
      const paths = within
        ? [resolvePath(host.roots, within, host.workspace)]
        : outermost(host.roots.map((root) => root.path));
      const where = [glob, within].filter(Boolean).join(' in ');
      return {
        title: pattern ? `Search for ${pattern}${where && ` in ${where}`}` : `List ${where || 'files'}`,
        effects: paths.map((folder) => ({ kind: 'read', path: folder })),
        async run() {
          for (const target of paths) {
            const kind = await host.workspace.kind(target);
            if (kind === undefined) return failure('not_found', `${within ?? target} does not exist.`);
            if (kind === 'other') return failure('not_a_file', `${within ?? target} is a device, pipe or socket.`);
          }
          const search = { assets: host.assets, signal };
          const wanted = globFilter(host, paths, glob);
          const standIns = await host.workspace.standIns?.(paths);
          const area = { paths, standIns, includes: (file: string) => wanted(file) && !host.hidden(file) };
          return pattern ? findLines(host, search, pattern, area) : findFiles(host, search, area);
        },
      };
    },
  });
}

/** ripgrep's own `--glob` would override the ignore files. The glob may start at the workspace or at the searched path. */
function globFilter({ roots }: SearchHost, paths: readonly string[], glob: string | undefined): Area['includes'] {
  if (!glob) return () => true;
  const negated = glob.startsWith('!');
  const positive = glob.slice(Number(negated)).replace(/^\.\//, '');
  const matches = picomatch(positive.includes('/') ? positive.replace(/\/$/, '/**') : `**/${positive}`, { dot: true });
  return (file) => {
    const bases = [rootOf(roots, file)?.path ?? '', ...paths.filter((base) => isInside(base, file))];
    const names = [file, ...bases.map((base) => path.relative(base, file))];
    return names.some((name) => name !== '' && matches(name.replaceAll(path.sep, '/'))) !== negated;
  };
}

async function findFiles({ roots }: SearchHost, search: Search, area: Area): Promise<ToolResult> {
  const { files, whole } = await listFiles(search, area);
  const names = files.slice(0, MAX_LISTED).map((file) => displayPath(roots, file));
  return report(names, files.length > names.length || !whole, 'files');
}

async function findLines(host: SearchHost, search: Search, pattern: string, area: Area): Promise<ToolResult> {
  const { hits, whole } = await searchFiles(search, pattern, area);
  for (const file of await unsavedIn(host, search, area)) hits.set(file, []);
  await host.redactor.refresh();
  const lines: string[] = [];
  for (const file of [...hits.keys()].sort()) {
    if (lines.length > MAX_LINES) break;
    const name = displayPath(host.roots, file);
    const seen = await asRead(host, search, pattern, file, hits.get(file) ?? []);
    lines.push(...seen.map((hit) => `${name}:${hit.line}:${excerpt(hit)}`));
  }
  return report(lines.slice(0, MAX_LINES), lines.length > MAX_LINES || !whole, 'matching lines');
}

async function unsavedIn({ workspace }: SearchHost, search: Search, area: Area): Promise<string[]> {
  const unsaved = workspace.unsaved();
  if (!unsaved.size) return [];
  return (await listFiles(search, { ...area, includes: (file) => unsaved.has(file) && area.includes(file) })).files;
}

/**
 * The hits in the file as `read_file` would show it: unsaved, decoded and redacted. Searching the redacted text also
 * keeps a pattern from spelling out a secret by whether it matches.
 */
async function asRead(
  { workspace, redactor }: SearchHost,
  search: Search,
  pattern: string,
  file: string,
  hits: Hit[],
): Promise<Hit[]> {
  let read;
  try {
    read = await workspace.readText(file);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return hits.map((hit) => ({ ...hit, text: redactor.redact(hit.text).text }));
  }
  const { text } = redactor.redact(read.text);
  const differs = read.unsaved || text !== read.text || hits.some((hit) => hit.text.includes('\uFFFD'));
  return differs ? searchText(search, pattern, text) : hits;
}

function excerpt({ text, column }: Hit): string {
  if (text.length <= LINE_WIDTH) return text;
  const start = Math.max(0, Buffer.from(text).toString('utf8', 0, column).length - LINE_WIDTH / 3);
  const end = start + LINE_WIDTH;
  return `${start > 0 ? '…' : ''}${sliceText(text, start, end)}${end < text.length ? '…' : ''}`;
}

function report(lines: string[], partial: boolean, what: string): ToolResult {
  const note = partial ? [`[Stopped after ${lines.length} ${what}; the search is incomplete.]`] : [];
  return success([...lines, ...note].join('\n') || `[No ${what}.]`, { kind: 'search', matches: lines.length });
}
