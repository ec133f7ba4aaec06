import { statSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { breathe, within } from '../../common/async';
import { sum } from '../../common/collections';
import { attempt } from '../../common/errors';
import type { Environment } from '../../protocol/environment';
import type { VisibleFiles } from '../../protocol/visible-files';
import type { StandIns, Workspace } from '../../protocol/workspace';
import { languageOf } from '../../syntax/languages';
import { displayPath, isInside } from '../../workspace/paths';
import { listFiles } from '../../workspace/search';
import { loadFile } from '../sources';
import { counterFor } from '../tokens';
import { isAside, rank, type Focus } from './graph';
import { entryFiles, filesToDigest, projectDigests, type Digested } from './project';
import { foldersOf, render, type Folder, type RenderedMap } from './render';
import { SymbolIndex } from './symbol-index';

const MAX_PARSED = 10_000;
const MAX_BYTES = 400_000;
/** A project with this little code of its own left to parse is worth waiting for: it takes a few seconds. */
const MID_SIZED_BYTES = 6_000_000;
const POLL_MS = 50;
const STAMPS_AT_ONCE = 200;
/** When a request does not wait for parsing, the worker starts this much later, so as not to slow the request. */
const HEAD_START_MS = 250;
/** Never the project's own code, whether or not an ignore file says so. */
const FOREIGN = /(?:^|\/)(?:node_modules|__pycache__|\.venv)\//;

export interface MapRequest extends Focus {
  tokens: number;
  /**
   * How long to wait for files that are not parsed yet. `cold` applies while the map would be unfinished, and
   * `midSized` extends it for the project's own code, if there is little enough of that.
   */
  waitMs: { cold: number; warm: number; midSized?: number };
  /** Ends the longer wait, for a mid-sized project. */
  signal?: AbortSignal;
  /** Only the files under this real path. */
  under?: string;
  /** The files as the asking conversation sees them. */
  workspace?: Workspace;
}

export interface Mapped extends RenderedMap {
  files: number;
  sources: number;
  /** The source files that the worker had not reached. */
  pending: number;
  /** Over a fifth of the project's own source files have never been parsed. */
  unfinished: boolean;
}

export interface RepoMap {
  /** Starts parsing in the background, so that the first request finds it done. */
  warm(): void;
  /** `undefined` when the files could not even be listed in the time. */
  map(request: MapRequest): Promise<Mapped | undefined>;
  /** What each source file exports, by real path, as far as it is parsed after `waitMs`. */
  symbols(waitMs: number): Promise<{ file: string; symbols: readonly string[] }[]>;
  close(): Promise<void>;
}

/** What follows from the files' paths alone, and so holds for as long as none is added, removed or denied. */
interface Layout {
  files: readonly string[];
  /** By the name shown to people. */
  paths: Map<string, string>;
  sources: SourceFile[];
  whole: Area;
}

interface SourceFile {
  name: string;
  file: string;
  /** It is not a test, an example or a benchmark. */
  own: boolean;
}

/** The part of a layout that a map covers. */
interface Area {
  names: string[];
  entries: string[];
  digested: Digested[];
  tree: Folder;
}

interface Scan {
  layout: Layout;
  sources: (SourceFile & Stamp)[];
  parsed: Promise<void>;
}

export function openRepoMap(host: Environment & VisibleFiles): RepoMap {
  const closing = new AbortController();
  const index = new SymbolIndex(host, closing.signal);

  let layout: Layout | undefined;

  /** The project's own source files that have never been parsed. */
  function unparsed(sources: Scan['sources']): Scan['sources'] {
    const facts = index.facts();
    return sources.filter(({ file, own }) => own && !facts.has(file));
  }

  function isUnfinished(sources: Scan['sources']): boolean {
    if (!index.facts().size) return sources.length > 0;
    return unparsed(sources).length > sources.filter(({ own }) => own).length / 5;
  }

  /** `delayMs` holds back the parsing of what has changed, but not that of a project that is still unfinished. */
  async function scan(delayMs = 0, standIns?: StandIns): Promise<Scan> {
    const listing = listFiles(
      { assets: host.assets, signal: closing.signal },
      { paths: host.roots.map((root) => root.path), includes: () => true, standIns },
    );
    // While ripgrep walks the folders in its own process, the files that are already known are looked at.
    const stamping = stampsOf(layout?.sources.map(({ file }) => file) ?? []);
    const [listed, stamps] = await Promise.all([listing, stamping]);
    const files = listed.files.filter((file) => !host.hidden(file));
    const known = layout?.files;
    if (!layout || known?.length !== files.length || files.some((file, at) => file !== known[at])) {
      layout = layoutOf(host.roots, files);
    }
    const current = layout;
    const actual = (file: string): string => standIns?.files.get(file) ?? file;
    const added = await stampsOf(current.sources.map(({ file }) => actual(file)).filter((file) => !stamps.has(file)));
    const sources = current.sources.flatMap(({ name, file, own }) => {
      const seen = stamps.get(actual(file)) ?? added.get(actual(file));
      return seen ? [{ name, file, own, modified: seen.modified, size: seen.size, stamp: seen.stamp }] : [];
    });
    const update = (): Promise<void> =>
      index.update(new Map(sources.map(({ file, stamp }) => [file, stamp])), standIns?.files);
    const parsed =
      delayMs && !isUnfinished(sources)
        ? sleep(delayMs, undefined, { signal: closing.signal, ref: false }).then(update)
        : update();
    // A worker that fails leaves its files pending, which the map's report says.
    return { layout: current, sources, parsed: parsed.catch(() => undefined) };
  }

  async function map(request: MapRequest): Promise<Mapped | undefined> {
    const began = performance.now();
    const { cold, warm, midSized = 0 } = request.waitMs;
    const { workspace = host.workspace } = request;
    const standIns = await request.workspace?.standIns?.(host.roots.map((root) => root.path));
    const found = await within(scan(warm ? 0 : HEAD_START_MS, standIns), Math.max(warm, cold));
    if (!found) return undefined;
    const isCold = isUnfinished(found.sources);
    const wait = isCold ? cold : warm;
    const patience = isCold && sum(unparsed(found.sources), ({ size }) => size) <= MID_SIZED_BYTES ? midSized : 0;

    // Done while the worker parses.
    const { paths, whole } = found.layout;
    const { under } = request;
    const inScope = (file: string): boolean => !under || isInside(under, file);
    const area = under
      ? areaOf(
          [...paths].filter(([, file]) => inScope(file)),
          [under],
        )
      : whole;
    const digests = await projectDigests(area.digested, (name) =>
      loadFile({ ...host, workspace }, paths.get(name) ?? name).then((loaded) => ('text' in loaded ? loaded.text : '')),
    );
    if (wait) await within(found.parsed, began + wait - performance.now());
    const ended = found.parsed.then(() => true);
    while (performance.now() < began + patience && unparsed(found.sources).length) {
      if (request.signal?.aborted || (await within(ended, POLL_MS))) break;
    }

    const facts = index.facts();
    const listed = found.sources.filter(({ file }) => inScope(file));
    const none = { symbols: [], imports: [], uses: [] };
    const sources = listed.map(({ name, file, modified }) => {
      const { symbols, imports, uses } = facts.get(file) ?? none;
      return { name, modified, symbols, imports, uses };
    });
    const material = { ...area, sources, digests, ranked: await rank(sources, request) };
    await breathe();
    return {
      ...render(material, request.tokens, counterFor(host.assets), (text) => host.redactor.redact(text).text),
      files: area.names.length,
      sources: sources.length,
      pending: listed.filter(({ file, stamp }) => facts.get(file)?.stamp !== stamp).length,
      unfinished: isUnfinished(found.sources),
    };
  }

  return {
    map,
    async symbols(waitMs) {
      const { sources, parsed } = await scan();
      await within(parsed, waitMs);
      const facts = index.facts();
      return sources.map(({ file }) => ({ file, symbols: facts.get(file)?.symbols ?? [] }));
    },
    // A failure here returns when the map is asked for, and is reported then.
    warm: () => void scan().catch(() => undefined),
    close() {
      closing.abort();
      return index.release();
    },
  };
}

function layoutOf(roots: Environment['roots'], files: readonly string[]): Layout {
  const paths = new Map<string, string>();
  for (const file of files) {
    const root = roots.find((folder) => file.startsWith(folder.path + path.sep));
    const relative = file.slice((root?.path.length ?? -1) + 1).replaceAll(path.sep, '/');
    if (!FOREIGN.test(relative))
      paths.set(root === roots[0] ? relative : displayPath(roots, file).replaceAll(path.sep, '/'), file);
  }
  // The project's own files come first, outer ones before inner, so that a map made before the end is of use.
  const sources = [...paths]
    .filter(([name]) => languageOf(name))
    .map(([name, file]) => ({ name, file, own: !isAside(name), depth: name.split('/').length }))
    .sort((a, b) => Number(b.own) - Number(a.own) || a.depth - b.depth)
    .slice(0, MAX_PARSED);
  const whole = areaOf(
    [...paths],
    roots.map((root) => root.path),
  );
  return { files, paths, sources, whole };
}

function areaOf(paths: readonly [string, string][], tops: readonly string[]): Area {
  const names = paths.map(([name]) => name);
  const top = paths.filter(([, file]) => tops.includes(path.dirname(file))).map(([name]) => name);
  return { names, entries: entryFiles(names), digested: filesToDigest(names, top), tree: foldersOf(names) };
}

interface Stamp {
  modified: number;
  size: number;
  stamp: string;
}

async function stampsOf(files: readonly string[]): Promise<Map<string, Stamp | undefined>> {
  const stamps = new Map<string, Stamp | undefined>();
  for (const file of files) {
    if (stamps.size % STAMPS_AT_ONCE === 0) await breathe();
    stamps.set(file, stampOf(file));
  }
  return stamps;
}

function stampOf(file: string): Stamp | undefined {
  const stats = attempt(() => statSync(file));
  if (!stats || stats.size > MAX_BYTES) return undefined;
  return { modified: stats.mtimeMs, size: stats.size, stamp: `${stats.size} ${stats.mtimeMs}` };
}
