import os from 'node:os';
import path from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { defineTool } from '../common/define-tool';
import { failure, success } from '../common/results';
import { holdsCredentials, isBelays } from '../policy/protected';
import type { Environment } from '../protocol/environment';
import type { ToolResult } from '../protocol/results';
import type { Tool } from '../protocol/tool';
import type { VisibleFiles } from '../protocol/visible-files';
import { IgnoreRules } from '../staging/ignored';
import { modelPath } from '../workspace/model-path';
import { displayPath, foldersAbove, isInside, outermost, rootOf } from '../workspace/paths';
import { listFiles, type Area, type Search } from '../workspace/search';
import { findLines, type Found } from './search-lines';

const MAX_LISTED = 500;
const SKIPPED = ' Ignored files were skipped; include_ignored searches them.';

type SearchHost = VisibleFiles & Pick<Environment, 'assets' | 'home'>;

const Args = z.object({
  pattern: z.string().max(4000),
  path: z.string().optional().describe('File or folder'),
  glob: z.string().max(1000).optional().describe('Such as *.ts or src/**/*.py'),
  context: z.int().min(0).optional().describe('Lines around each match'),
  include_ignored: z.boolean().optional(),
});
type Args = z.infer<typeof Args>;

export function searchCode(host: SearchHost): Tool {
  return defineTool({
    id: 'search_code',
    description:
      'Finds lines by regular expression (ripgrep, smart case), skipping ignored files unless path names them. ' +
      'With an empty pattern, lists files.',
    sideEffect: 'read',
    args: Args,
    async prepare(args, { signal }) {
      const { pattern, path: within, glob } = args;
      const paths = within ? [await modelPath(host, within)] : outermost(host.roots.map((root) => root.path));
      const where = [glob, within].filter(Boolean).join(' in ');
      return {
        title: pattern ? `Search for ${pattern}${where && ` in ${where}`}` : `List ${where || 'files'}`,
        effects: paths.map((folder) => ({ kind: 'read', path: folder })),
        run: () => run(host, { assets: host.assets, signal }, paths, args),
      };
    },
  });
}

async function run(host: SearchHost, search: Search, paths: readonly string[], args: Args): Promise<ToolResult> {
  const { pattern, path: within, glob, context = 0 } = args;
  let namesFolder = false;
  for (const target of paths) {
    const kind = await host.workspace.kind(target);
    if (kind === undefined) return failure('not_found', `${within ?? target} does not exist.`);
    if (kind === 'other') return failure('not_a_file', `${within ?? target} is a device, pipe or socket.`);
    namesFolder ||= kind === 'folder';
  }
  const ignoredToo = Boolean(args.include_ignored) || paths.some((top) => namesIgnored(host, top, glob));
  const area = await areaOf(host, paths, glob, ignoredToo);
  const { lines, count, whole } = await (pattern
    ? findLines(host, search, area, { pattern, context })
    : findFiles(host, search, area));
  const what = pattern ? 'matching lines' : 'files';
  if (!count && whole) {
    const skipped = namesFolder && !area.ignoredToo;
    return success(`[No ${what}.${skipped ? SKIPPED : ''}]`, { kind: 'search', matches: 0 });
  }
  const note = whole ? [] : [`[Stopped after ${count} ${what}; the search is incomplete.]`];
  return success([...lines, ...note].join('\n'), { kind: 'search', matches: count });
}

async function areaOf(
  host: SearchHost,
  paths: readonly string[],
  glob: string | undefined,
  ignoredToo: boolean,
): Promise<Area> {
  const { workspace } = host;
  const wanted = globFilter(host, paths, glob);
  // Policy has judged the searched path, and would ask about these or deny them if they were named.
  const guarded = (file: string): boolean =>
    isBelays(host, file) || (holdsCredentials(file) && !paths.some(holdsCredentials));
  const inHome = paths.some((top) => isInside(top, host.home) || isInside(top, os.homedir()));
  const includes = (file: string): boolean => wanted(file) && !host.hidden(file) && !(inHome && guarded(file));
  const [first] = paths;
  if (first !== undefined && workspace.scratch?.holds(first)) {
    const onDisk = workspace.scratch.onDisk(first);
    const nameOf = (file: string): string => path.join(first, path.relative(onDisk, file));
    return { paths: [onDisk], nameOf, includes, ignoredToo: true };
  }
  return { paths, includes, ignoredToo, standIns: await workspace.standIns?.(paths, ignoredToo) };
}

/** Whether the searched path, or the folder that the glob begins with, is one whose files are all ignored. */
function namesIgnored({ roots }: SearchHost, top: string, glob = ''): boolean {
  const { base, negated } = picomatch.scan(glob);
  const folder = negated ? top : path.resolve(top, base);
  if (!rootOf(roots, folder)) return false;
  const rules = new IgnoreRules(roots);
  const folders = [folder, ...foldersAbove(folder)].filter((each) => rootOf(roots, each) && !rules.isTop(each));
  // A rule such as `gen/*` ignores whatever the folder may hold, and not the folder.
  return folders.some((each) => rules.matches(each, true) || rules.matches(path.join(each, 'any name'), false));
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

async function findFiles({ roots }: SearchHost, search: Search, area: Area): Promise<Found> {
  const { files, whole } = await listFiles(search, area);
  const lines = files.slice(0, MAX_LISTED).map((file) => displayPath(roots, file));
  return { lines, count: lines.length, whole: whole && files.length === lines.length };
}
