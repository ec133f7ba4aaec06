// How far a repository's files may reach, by a link or an import.
import os from 'node:os';
import path from 'node:path';
import type { Environment } from '../protocol/environment';
import type { VisibleFiles } from '../protocol/visible-files';
import { workTreeOf } from '../workspace/git';
import { foldersAbove, isInside, realPath, rootOf } from '../workspace/paths';

export type LoaderHost = Environment & Pick<VisibleFiles, 'hidden'>;

/**
 * `folder` and those above it up to its repository's root, the outermost first. A repository that holds the user's home
 * folder, as one of dotfiles does, does not count: any download would lie in it.
 */
export function repositoryFolders(folder: string): string[] {
  const top = workTreeOf(folder);
  if (top === undefined || top === folder || isInside(top, realPath(os.homedir()))) return [folder];
  return [folder, ...foldersAbove(folder).filter((above) => isInside(top, above))].reverse();
}

/** Where a file must really lie, and the word for that in a message. */
export interface Bounds {
  name: 'the workspace' | 'the repository' | 'its plugin';
  folders: readonly string[];
}

export function workspaceBounds({ roots }: Pick<Environment, 'roots'>): Bounds {
  return { name: 'the workspace', folders: roots.map((root) => root.path) };
}

/** Trust is given to the workspace's folders, so without it nothing above them is in bounds. */
export function repositoryBounds(host: Pick<Environment, 'roots' | 'trusted'>): Bounds {
  if (!host.trusted()) return workspaceBounds(host);
  return { name: 'the repository', folders: host.roots.flatMap((root) => repositoryFolders(root.path).slice(0, 1)) };
}

/**
 * The real path of `written`. Throws for one that the user's rules deny, or that lies out of `bounds`. A path in the
 * workspace is bounded even when the user's own settings name it, since a repository chooses where its links lead.
 */
export function admitted(host: Pick<LoaderHost, 'roots' | 'hidden'>, written: string, bounds?: Bounds): string {
  const real = realPath(written);
  const denial = host.hidden(written) ?? host.hidden(real);
  if (denial) throw new Error(denial);
  const inWorkspace = rootOf(host.roots, written) ?? rootOf(host.roots, realPath(path.dirname(written)));
  const limit = bounds ?? (inWorkspace && workspaceBounds(host));
  if (!limit) return real;
  const holds = (target: string): boolean => limit.folders.some((folder) => isInside(folder, target));
  if (!holds(real))
    throw new Error(`it ${holds(written) ? 'is a link that leads out of' : 'is outside'} ${limit.name}`);
  return real;
}
