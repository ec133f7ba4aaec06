// Undo restores files, and never rewrites a repository, whose commits may have been pushed or built on since. So it
// says exactly what a git command changed there.
import path from 'node:path';
import { listNames } from '../common/text';
import type { Gap } from '../protocol/changes';
import { indexEntries, settingsIn, workTreeOf } from '../workspace/git';
import { gitFolders, movedRefs, readRefs } from './refs';

const GIT_MS = 10_000;

interface GitState {
  refs: Map<string, string>;
  /** Each entry ends in a tab and its path or key. A list is absent where git could not give it. */
  index?: string[];
  settings?: string[];
}

/** Call it before a git command, and its result afterwards. Neither rejects. */
export async function watchGit(folder: string): Promise<() => Promise<Gap[]>> {
  const before = await stateOf(folder);
  return async () => {
    const after = await stateOf(folder);
    const gap = (name: 'index' | 'settings'): Gap[] => {
      const names = differing(before[name], after[name]);
      return names.length ? [{ name: `git ${name}`, reason: `changed for ${listNames(names)}` }] : [];
    };
    return [...movedRefs(before.refs, after.refs), ...gap('index'), ...gap('settings')];
  };
}

async function stateOf(folder: string): Promise<GitState> {
  const [cwd, shared] = [workTreeOf(folder), gitFolders(folder)?.shared];
  const refs = readRefs(folder);
  if (!cwd || !shared) return { refs };
  const [index, settings] = await Promise.all([
    indexEntries({ cwd, timeout: GIT_MS }).catch(() => undefined),
    settingsIn(path.join(shared, 'config'), GIT_MS).catch(() => undefined),
  ]);
  return { refs, index, settings: settings?.map(({ key, value }) => `${JSON.stringify(value)}\t${key}`) };
}

/** Only names are given, since a setting's value can hold a token. So can an address within a key. */
function differing(before?: readonly string[], after?: readonly string[]): string[] {
  if (!before || !after) return [];
  const [old, fresh] = [new Set(before), new Set(after)];
  const entries = [...before.filter((entry) => !fresh.has(entry)), ...after.filter((entry) => !old.has(entry))];
  return [...new Set(entries.map((entry) => entry.slice(entry.indexOf('\t') + 1).replace(/\/\/[^/]*@/, '//')))].sort();
}
