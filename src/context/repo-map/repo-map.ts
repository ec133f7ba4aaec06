import { statSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '../../protocol/environment';
import { languageOf } from '../../syntax/languages';
import { isInside } from '../../workspace/paths';
import { listFiles } from '../../workspace/search';
import { loadFile, type Files } from '../sources';
import { counterFor } from '../tokens';
import { isTest, rank, type Focus } from './graph';
import { entryFiles, projectDigests } from './project';
import { render, type Rendered } from './render';
import { SymbolIndex } from './symbol-index';

const MAX_PARSED = 10_000;
const MAX_BYTES = 400_000;
/** When nobody waits for the worker, it starts after the request has gone. */
const HEAD_START_MS = 250;
/** Never the project's own code, whether or not an ignore file says so. */
const FOREIGN = /(?:^|\/)(?:node_modules|__pycache__|\.venv)\//;

export interface MapRequest extends Focus {
  tokens: number;
  /** How long to wait for files that are not parsed yet. `cold` applies while none ever has been. */
  waitMs: { cold: number; warm: number };
  /** Only the files under this real path. */
  under?: string;
}

export interface Mapped extends Rendered {
  files: number;
  sources: number;
  /** The source files that the worker had not reached. */
  pending: number;
}

export interface RepoMap {
  /** Starts parsing in the background, so that the first request finds it done. */
  warm(): void;
  /** `undefined` when the files could not even be listed in the time. */
  map(request: MapRequest): Promise<Mapped | undefined>;
  close(): Promise<void>;
}

interface Scan {
  /** By the name shown to people. */
  paths: Map<string, string>;
  sources: { name: string; file: string; modified: number; stamp: string }[];
  parsed: Promise<void>;
}

export function openRepoMap(host: Environment & Files): RepoMap {
  const closing = new AbortController();
  const index = new SymbolIndex(host, closing.signal);

  async function scan(delayMs = 0): Promise<Scan> {
    const [first] = host.roots;
    const { files } = await listFiles(
      { assets: host.assets, signal: closing.signal },
      { paths: host.roots.map((root) => root.path), includes: () => true },
    );
    const paths = new Map<string, string>();
    for (const file of files) {
      const root = host.roots.find((folder) => file.startsWith(folder.path + path.sep));
      const relative = file.slice((root?.path.length ?? -1) + 1).replaceAll(path.sep, '/');
      if (FOREIGN.test(relative) || host.hidden(file)) continue;
      paths.set(root === first ? relative : file.replaceAll(path.sep, '/'), file);
    }
    // Outer files and those that are no tests come first, so that a map made before the end is already of use.
    const sources = [...paths]
      .filter(([name]) => languageOf(name))
      .map(([name, file]) => ({ name, file, order: name.split('/').length + (isTest(name) ? 100 : 0) }))
      .sort((a, b) => a.order - b.order)
      .slice(0, MAX_PARSED)
      .flatMap(({ name, file }) => stampOf(file).map(({ modified, stamp }) => ({ name, file, modified, stamp })));
    const update = (): Promise<void> => index.update(new Map(sources.map(({ file, stamp }) => [file, stamp])));
    const parsed = delayMs ? sleep(delayMs, undefined, { signal: closing.signal, ref: false }).then(update) : update();
    // A worker that fails leaves its files pending, which the map's report says.
    return { paths, sources, parsed: parsed.catch(() => undefined) };
  }

  async function map(request: MapRequest): Promise<Mapped | undefined> {
    const began = performance.now();
    const wait = index.facts().size ? request.waitMs.warm : request.waitMs.cold;
    const found = await within(scan(wait ? 0 : HEAD_START_MS), Math.max(wait, request.waitMs.cold));
    if (!found) return undefined;
    if (wait) await within(found.parsed, began + wait - performance.now());

    const facts = index.facts();
    const inScope = (file: string): boolean => !request.under || isInside(request.under, file);
    const names = [...found.paths].flatMap(([name, file]) => (inScope(file) ? [name] : []));
    const listed = found.sources.filter(({ file }) => inScope(file));
    const none = { symbols: [], imports: [], uses: [] };
    const sources = listed.map(({ name, file, modified }) => {
      const { symbols, imports, uses } = facts.get(file) ?? none;
      return { name, modified, symbols, imports, uses };
    });
    const tops = new Set(request.under ? [request.under] : host.roots.map((root) => root.path));
    const fileOf = (name: string): string => found.paths.get(name) ?? name;
    const digests = await projectDigests(
      names,
      (name) => tops.has(path.dirname(fileOf(name))),
      (name) => loadFile(host, fileOf(name)).then((loaded) => ('text' in loaded ? loaded.text : '')),
    );
    const material = { names, sources, digests, entries: entryFiles(names), ranked: rank(sources, request) };
    return {
      ...render(material, request.tokens, counterFor(host.assets), (text) => host.redactor.redact(text).text),
      files: names.length,
      sources: sources.length,
      pending: listed.filter(({ file, stamp }) => facts.get(file)?.stamp !== stamp).length,
    };
  }

  return {
    map,
    // A failure here returns when the map is asked for, and is reported then.
    warm: () => void scan().catch(() => undefined),
    close() {
      closing.abort();
      return index.release();
    },
  };
}

function stampOf(file: string): { modified: number; stamp: string }[] {
  try {
    const { size, mtimeMs } = statSync(file);
    return size > MAX_BYTES ? [] : [{ modified: mtimeMs, stamp: `${size} ${mtimeMs}` }];
  } catch {
    return [];
  }
}

function within<T>(promise: Promise<T>, ms: number): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), Math.max(0, ms));
    void promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
