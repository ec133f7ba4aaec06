// Undo never moves a branch, so it tells the user where each one was. The files are read directly: running git here,
// outside the sandbox, would obey the repository's configuration.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import type { Gap } from '../protocol/changes';

const MAX_BYTES = 32 * 1024 * 1024;

/** HEAD and every ref of the repository that holds `folder`. Empty without one. */
export function readRefs(folder: string): Map<string, string> {
  const refs = new Map<string, string>();
  const { own, shared } = gitFolders(folder) ?? {};
  if (!own || !shared) return refs;
  for (const [, commit, name] of textOf(path.join(shared, 'packed-refs')).matchAll(/^([0-9a-f]{40,64}) (\S+)/gm)) {
    if (name && commit) refs.set(name, commit);
  }
  const loose = namesUnder(path.join(shared, 'refs')).map((name) => `refs/${name.replaceAll(path.sep, '/')}`);
  for (const name of ['HEAD', ...loose]) {
    const value = /^(?:ref: (refs\/\S+)|([0-9a-f]{40,64}))$/.exec(
      textOf(path.join(name === 'HEAD' ? own : shared, name)),
    );
    if (value) refs.set(name, value[1] ?? value[0]);
  }
  return refs;
}

export function movedRefs(before: ReadonlyMap<string, string>, after: ReadonlyMap<string, string>): Gap[] {
  return [...new Set([...before.keys(), ...after.keys()])].flatMap((name) => {
    const [was, is] = [before.get(name), after.get(name)];
    return moved(`git ${name}`, was, is);
  });
}

function moved(name: string, was?: string, is?: string): Gap[] {
  return was === is ? [] : [{ name, reason: was ? `was ${was}, now ${is ?? 'deleted'}` : 'created' }];
}

/** The reverse of `moved`. The log does not have where a new ref points, so `is` is then only a stand-in. */
function moveOf({ name, reason }: Gap): { was?: string; is?: string } | undefined {
  if (!name.startsWith('git ')) return undefined;
  if (reason === 'created') return { is: reason };
  const [, was, is] = /^was (\S+), now (\S+)$/.exec(reason) ?? [];
  return was ? { was, is: is === 'deleted' ? undefined : is } : undefined;
}

/** Gives each ref once, from its first place to its last, and leaves out one that is back where it was. */
export function overallMoves(newestFirst: readonly Gap[]): Gap[] {
  const first = new Map(newestFirst.map((gap) => [gap.name, gap]));
  const given = new Set<string>();
  return newestFirst.flatMap((gap) => {
    const last = moveOf(gap);
    if (!last) return gap;
    if (given.has(gap.name)) return [];
    given.add(gap.name);
    return moved(gap.name, moveOf(first.get(gap.name) ?? gap)?.was, last.is);
  });
}

/** The branch that git has left, by its full name. */
export function branchLeft(gaps: readonly Gap[]): string | undefined {
  const head = gaps.find(({ name }) => name === 'git HEAD');
  const was = head && moveOf(head)?.was;
  return was?.startsWith('refs/heads/') ? was : undefined;
}

/** A worktree has a folder of its `own`, and shares refs and settings with the others. */
export function gitFolders(folder: string): { own: string; shared: string } | undefined {
  const own = gitFolder(folder);
  return own ? { own, shared: path.resolve(own, textOf(path.join(own, 'commondir'))) } : undefined;
}

function gitFolder(folder: string): string | undefined {
  const dotGit = path.join(folder, '.git');
  if (textOf(path.join(dotGit, 'HEAD'))) return dotGit;
  const linked = /^gitdir: (.+)/.exec(textOf(dotGit))?.[1];
  if (linked) return path.resolve(folder, linked);
  return path.dirname(folder) === folder ? undefined : gitFolder(path.dirname(folder));
}

function namesUnder(folder: string): string[] {
  try {
    return readdirSync(folder, { recursive: true, encoding: 'utf8' });
  } catch {
    return [];
  }
}

function textOf(file: string): string {
  try {
    const stats = statSync(file);
    return stats.isFile() && stats.size < MAX_BYTES ? readFileSync(file, 'utf8').trim() : '';
  } catch {
    return '';
  }
}
