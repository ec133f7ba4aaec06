// The paths that a pin may mean, for the user to pick from when they make it a hard rule.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { attempt } from '../common/errors';
import type { Pin } from '../protocol/pins';
import type { Root } from '../protocol/workspace';
import { foldersAbove, resolvePath, rootOf } from '../workspace/paths';
import { pathsIn } from './pins';

const MAX_CANDIDATES = 50;

export interface Candidate {
  path: string;
  exists: boolean;
  /** It is the best reading of a name in the pin, so it starts ticked. */
  likely: boolean;
}

/** Those that the pin spells out, then `files` and their folders with such a name at any depth, then new ones. */
export function candidatesFor(pin: Pin, roots: readonly [Root, ...Root[]], files: readonly string[]): Candidate[] {
  const exact = pin.guarded ?? pathsIn(pin, roots);
  const likely = new Map(exact.map((each) => [each, true]));
  const folders = new Set(
    [...new Set(files.map((file) => path.dirname(file)))].flatMap((at) => [at, ...foldersAbove(at)]),
  );
  const known = [...folders, ...files].filter((each) => rootOf(roots, path.dirname(each)));
  const words = pin.file ? [] : (pin.text.replaceAll('\\', '/').match(/[\w@.()[\]/-]+/g) ?? []);
  for (const word of new Set(words.slice(0, 200).map((each) => each.replace(/^[(@]+|[.)]+$/g, '')))) {
    const name = word.replace(/^\.?\/|\/+$/g, '');
    if (!/\w/.test(name)) continue;
    // "tests" is an ordinary word too, and "and/or" and "e.g" are no paths.
    const isPath = /\/$|^\.\w|\w\w\.[a-z]\w+$|\/.*\//i.test(word);
    const ending = path.sep + path.normalize(name);
    const deeper = known.filter((each) => each.endsWith(ending));
    const fresh = (isPath && attempt(() => resolvePath(roots, word))) || undefined;
    const open = !pin.guarded && !exact.some((each) => each.endsWith(ending));
    for (const each of deeper) if (!likely.has(each)) likely.set(each, open && (isPath || name.includes('/')));
    if (fresh && !likely.has(fresh)) likely.set(fresh, open && !deeper.length);
  }
  return [...likely]
    .sort(([, a], [, b]) => Number(b) - Number(a))
    .slice(0, Math.max(MAX_CANDIDATES, exact.length))
    .map(([each, ticked]) => ({ path: each, exists: existsSync(each), likely: ticked }));
}
