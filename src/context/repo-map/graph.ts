// Which source files matter to a task: those that it names, and those that they and many others depend on.
import { breathe } from '../../common/async';
import { byIdentity } from '../../common/collections';
import { isTest, TEST_NAME } from '../../common/test-files';
import { bareName, hashName, type FileFacts } from './facts';
import { group, resolveImports, withoutExtension } from './imports';

const DAMPING = 0.7;
const ROUNDS = 12;
/** A name that more files define says nothing about which is meant, unless one of them is imported. */
const MAX_DEFINERS = 3;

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
  /** The files that the conversation has read. */
  touched: readonly string[];
}

/** Tests, examples and benchmarks use the project's code, and say little of it. */
export function isAside(name: string): boolean {
  return /^(?:examples?|samples?|benches|benchmarks?)\//.test(name) || isTest(name);
}

function stemOf(name: string): string {
  return withoutExtension(name.slice(name.lastIndexOf('/') + 1));
}

/** A file's symbols are the same array until it is parsed again, so an update derives only what changed. */
const namesIn = byIdentity((symbols: readonly string[]) => {
  const bare = symbols.map(bareName);
  return { hashes: bare.map(hashName), text: bare.join(' ').toLowerCase() };
});

/** The best files first, worked out as they are taken. */
export async function rank(sources: readonly Source[], focus: Focus): Promise<Iterable<Ranked>> {
  const definers = new Map<number, number[]>();
  sources.forEach(({ symbols }, index) => namesIn(symbols).hashes.forEach((hash) => group(definers, hash, index)));
  await breathe();
  const imported = resolveImports(sources);
  await breathe();
  const users = new Map<number, number>();
  const edges = sources.map(({ uses }, index) => {
    const targets = [...(imported[index] ?? [])];
    for (const use of uses) {
      const all = definers.get(use);
      if (!all || all.includes(index)) continue;
      const files = all.length > MAX_DEFINERS ? (imported[index] ?? []).filter((file) => all.includes(file)) : all;
      if (!files.length) continue;
      users.set(use, (users.get(use) ?? 0) + 1);
      for (const file of files) targets.push(file);
    }
    return targets;
  });

  await breathe();
  const interest = interestIn(sources, focus);
  const scores = pageRank(edges, interest);
  await breathe();
  return bestFirst({ sources, focus, imported, users, interest, scores });
}

/** The arrays are in the order of `sources`. `users` counts the files that use each name. */
interface Graph {
  sources: readonly Source[];
  focus: Focus;
  imported: number[][];
  users: Map<number, number>;
  interest: number[];
  scores: Float64Array;
}

function* bestFirst({ sources, focus, imported, users, interest, scores }: Graph): Generator<Ranked> {
  const tests = new Map<string, number[]>();
  const testers = new Map<number, number[]>();
  const order = sources.map(({ name }, index) => {
    const test = isTest(name);
    if (test) {
      group(tests, stemOf(name).replace(TEST_NAME, ''), index);
      for (const target of imported[index] ?? []) group(testers, target, index);
    }
    // PageRank alone puts what everything uses above what the task names.
    return { index, test, score: ((scores[index] ?? 0) + (interest[index] ?? 0)) * (isAside(name) ? 0.1 : 1) };
  });
  const names = (indexes: readonly number[] = []): string[] => indexes.flatMap((index) => sources[index]?.name ?? []);
  for (const { index, test } of order.sort((a, b) => b.score - a.score)) {
    const source = sources[index];
    if (!source?.symbols.length) continue;
    const weight = (symbol: string): number =>
      (focus.terms.some((term) => symbol.toLowerCase().includes(term)) ? 1e6 : 0) +
      (symbol.includes('.') ? 0 : 1e3) +
      (users.get(hashName(bareName(symbol))) ?? 0);
    // Rust's `mod tests` looks like an import of any file with that name, so tests are left out.
    const imports = names(
      imported[index]?.filter((other) => other !== index).sort((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0)),
    ).filter((name) => test || !isTest(name));
    const weighed = source.symbols.map((symbol) => ({ symbol, weight: weight(symbol) }));
    yield {
      source,
      symbols: weighed.sort((a, b) => b.weight - a.weight).map(({ symbol }) => symbol),
      // Go imports folders.
      imports: [...new Set(imports.map((name) => name.replace(/(?<=\/)[^/]+\.go$/, '')))],
      tests: test
        ? []
        : testsOf(source.name, names(tests.get(stemOf(source.name))), names(testers.get(index)), sources),
    };
  }
}

/** The tests named after a file, where it is clear which file they mean; failing that, those that import it. */
function testsOf(name: string, named: string[], importing: string[], sources: readonly Source[]): string[] {
  const stem = stemOf(name);
  const folder = (file: string): string | undefined => file.split('/').at(-2);
  const clear = named.filter((test) => importing.includes(test) || folder(test) === folder(name));
  if (clear.length) return clear;
  const namesakes = named.length
    ? sources.filter((other) => other.name.includes(stem) && stemOf(other.name) === stem).length
    : 0;
  return namesakes === 1 ? named : importing.filter((test) => TEST_NAME.test(stemOf(test)) && !test.endsWith('.go'));
}

/** Adds up to 1. A term counts for less the more files it matches. */
function interestIn(sources: readonly Source[], { terms, touched }: Focus): number[] {
  const met = new Set(touched);
  const weights = sources.map(({ name }) => 0.2 / sources.length + (met.has(name) ? 0.5 / met.size : 0));
  const paths = sources.map(({ name }) => name.toLowerCase());
  const texts = terms.length ? sources.map(({ symbols }) => namesIn(symbols).text) : [];
  for (const term of terms) {
    const hits = [...texts.keys()].filter((index) => paths[index]?.includes(term) || texts[index]?.includes(term));
    for (const index of hits)
      weights[index] = (weights[index] ?? 0) + (paths[index]?.includes(term) ? 2 : 1) / hits.length;
  }
  const total = weights.reduce((a, b) => a + b, 0);
  return weights.map((weight) => weight / total);
}

function pageRank(edges: readonly number[][], interest: readonly number[]): Float64Array {
  let scores = Float64Array.from(interest);
  const jumps = scores.map((weight) => weight * (1 - DAMPING));
  for (let round = 0; round < ROUNDS; round++) {
    const next = jumps.slice();
    edges.forEach((targets, index) => {
      const share = ((scores[index] ?? 0) * DAMPING) / targets.length;
      for (const target of targets) next[target] = (next[target] ?? 0) + share;
    });
    scores = next;
  }
  return scores;
}
