// Which source files matter to a task: those that it names, and those that they and many others depend on.
import { posix } from 'node:path';
import { bareName, hashName, type FileFacts } from './facts';

const DAMPING = 0.7;
const ROUNDS = 12;
/** A name that more files define says nothing about which is meant. */
const MAX_DEFINERS = 3;
const TEST_NAME = /^test_|[._-](?:test|spec)s?$|(?<=[a-z])Tests?$/;

/** `name` is the path as shown to people. */
export interface Source extends FileFacts {
  name: string;
  modified: number;
}

export interface Ranked {
  source: Source;
  /** The most relevant first. */
  symbols: string[];
  imports: string[];
  tests: string[];
}

export interface Focus {
  terms: readonly string[];
  /** The files that the conversation has read or changed. */
  touched: readonly string[];
}

export function isTest(name: string): boolean {
  return /(?:^|\/)(?:tests?|__tests__|spec|testdata|fixtures)\//.test(name) || TEST_NAME.test(stemOf(name));
}

function stemOf(name: string): string {
  return withoutExtension(name.slice(name.lastIndexOf('/') + 1));
}

function withoutExtension(name: string): string {
  return name.replace(/\.\w+$/, '');
}

function group<K>(map: Map<K, number[]>, key: K, index: number): void {
  const list = map.get(key);
  if (!list) map.set(key, [index]);
  else if (list.at(-1) !== index) list.push(index);
}

/** The best files first, worked out as they are taken. */
export function* rank(sources: readonly Source[], focus: Focus): Generator<Ranked> {
  const definers = new Map<number, number[]>();
  sources.forEach(({ symbols }, index) =>
    symbols.forEach((symbol) => group(definers, hashName(bareName(symbol)), index)),
  );
  const resolve = resolver(sources);
  const imported = sources.map(({ name, imports }) => [...new Set(imports.flatMap((module) => resolve(module, name)))]);
  const users = new Map<number, number>();
  const edges = sources.map(({ uses }, index) => {
    const targets = [...(imported[index] ?? [])];
    for (const use of uses) {
      const files = definers.get(use);
      if (!files || files.length > MAX_DEFINERS || files.includes(index)) continue;
      users.set(use, (users.get(use) ?? 0) + 1);
      targets.push(...files);
    }
    return targets;
  });

  const interest = interestIn(sources, focus);
  const scores = pageRank(edges, interest);
  const tests = new Map<string, number[]>();
  const order = sources.map(({ name }, index) => {
    const test = isTest(name);
    if (test) group(tests, stemOf(name).replace(TEST_NAME, ''), index);
    // PageRank alone puts what everything uses above what the task names.
    return { index, test, score: ((scores[index] ?? 0) + (interest[index] ?? 0)) * (test ? 0.1 : 1) };
  });
  const names = (indexes: readonly number[] = []): string[] => indexes.flatMap((index) => sources[index]?.name ?? []);
  for (const { index, test } of order.sort((a, b) => b.score - a.score)) {
    const source = sources[index];
    if (!source?.symbols.length) continue;
    const weight = (symbol: string): number =>
      (focus.terms.some((term) => symbol.toLowerCase().includes(term)) ? 1e6 : 0) +
      (symbol.includes('.') ? 0 : 1e3) +
      (users.get(hashName(bareName(symbol))) ?? 0);
    const named = test ? [] : (tests.get(stemOf(source.name)) ?? []);
    const importing = named.filter((other) => imported[other]?.includes(index));
    yield {
      source,
      symbols: source.symbols.toSorted((a, b) => weight(b) - weight(a)),
      imports: names(
        imported[index]?.filter((other) => other !== index).sort((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0)),
      ),
      tests: nearest(names(importing.length ? importing : named), source.name),
    };
  }
}

/** Adds up to 1. A term counts for less the more files it matches. */
function interestIn(sources: readonly Source[], { terms, touched }: Focus): number[] {
  const met = new Set(touched);
  const weights = sources.map(({ name }) => 0.2 / sources.length + (met.has(name) ? 0.5 / met.size : 0));
  const paths = sources.map(({ name }) => name.toLowerCase());
  const texts = terms.length ? sources.map(({ symbols }) => symbols.map(bareName).join(' ').toLowerCase()) : [];
  for (const term of terms) {
    const hits = texts.flatMap((text, index) => (text.includes(term) || paths[index]?.includes(term) ? [index] : []));
    for (const index of hits)
      weights[index] = (weights[index] ?? 0) + (paths[index]?.includes(term) ? 2 : 1) / hits.length;
  }
  const total = weights.reduce((a, b) => a + b, 0);
  return weights.map((weight) => weight / total);
}

function pageRank(edges: readonly number[][], interest: readonly number[]): Float64Array {
  let scores = Float64Array.from(interest);
  for (let round = 0; round < ROUNDS; round++) {
    const next = Float64Array.from(interest, (weight) => weight * (1 - DAMPING));
    edges.forEach((targets, index) => {
      const share = ((scores[index] ?? 0) * DAMPING) / targets.length;
      for (const target of targets) next[target] = (next[target] ?? 0) + share;
    });
    scores = next;
  }
  return scores;
}

/** Finds the file that an import names: by its path if it is relative, else by the end of a file's or folder's path. */
function resolver(sources: readonly Source[]): (module: string, from: string) => number[] {
  const exact = new Map<string, number[]>();
  const byEnd = new Map<string, number[]>();
  const keys = sources.map(({ name }, index) => {
    const isPackage = /\/(?:index\.\w+|__init__\.py|mod\.rs)$|(?<!_test)\.go$/.test(name);
    const key = isPackage ? posix.dirname(name) : withoutExtension(name);
    group(exact, key, index);
    group(exact, withoutExtension(name), index);
    group(byEnd, key.slice(key.lastIndexOf('/') + 1), index);
    return `/${key}`;
  });
  const found = new Map<string, number[]>();
  const search = (parts: string[]): number[] => {
    const whole = `/${parts.join('/')}`;
    const hits = (byEnd.get(parts.at(-1) ?? '') ?? []).filter((index) => {
      const key = keys[index] ?? '';
      return key.endsWith(whole) || whole.endsWith(key);
    });
    return hits.slice(0, MAX_DEFINERS);
  };
  return (module, from) => {
    const folder = posix.dirname(from);
    const script = /\.[cm]?[jt]sx?$/.test(from);
    if (script || /\.(?:[ch]|[ch](?:pp|xx)|cc|hh)$/.test(from)) {
      const target = posix.join(folder, module);
      const near =
        script && !module.startsWith('.') ? undefined : (exact.get(target) ?? exact.get(withoutExtension(target)));
      if (near || (script && !/^[@~]\//.test(module))) return near?.slice(-1) ?? [];
      return search(
        withoutExtension(module)
          .replace(/^[@~]\//, '')
          .split('/'),
      ).slice(-1);
    }
    const dots = /^\.*/.exec(module)?.[0].length ?? 0;
    const parts = module
      .split(from.endsWith('.go') ? '/' : /\.|::/)
      .filter((part) => !/^(?:|crate|self|super)$/.test(part));
    const near = exact.get(posix.join(folder, '../'.repeat(Math.max(0, dots - 1)), ...parts));
    if (dots || near) return near?.slice(0, 1) ?? [];
    const direct = found.get(module) ?? search(parts);
    // The last part may name something inside the module.
    found.set(module, direct.length || parts.length < 2 || from.endsWith('.go') ? direct : search(parts.slice(0, -1)));
    return found.get(module) ?? [];
  };
}

/** Of files with one name, those that share most folders with `source`. */
function nearest(names: string[], source: string): string[] {
  const folders = new Set(source.split('/'));
  const shared = (name: string): number => name.split('/').filter((part) => folders.has(part)).length;
  const most = Math.max(...names.map(shared));
  return names.filter((name) => shared(name) === most);
}
