// Where the layers of git commands lie in Belay's home.
import path from 'node:path';
import { attempt } from '../../common/errors';
import type { Environment } from '../../protocol/environment';
import { namesIn, removeTree } from '../../store/files';
import { workspaceHome } from '../../store/home';
import { isAlive, newMark } from '../../store/lock';
import { tryLstat } from '../../store/look';

/** Exists in a layer's folder only while its changes are being moved to the user's files. */
export const PLAN_FILE = 'plan.json';

/** Also removes the layers of processes that have ended. */
export function newLayerFolder(environment: Environment): string {
  for (const folder of layerFolders(environment)) if (!isAlive(path.basename(folder), folder)) removeLayer(folder);
  return path.join(parentOf(environment), newMark());
}

export function unfinishedLayers(environment: Environment): string[] {
  return layerFolders(environment).filter(isUnfinished);
}

/** An unfinished layer stays, since it holds the files that are to be put back. */
export function removeLayer(folder: string): void {
  if (!isUnfinished(folder)) attempt(() => removeTree(folder));
}

function isUnfinished(folder: string): boolean {
  return tryLstat(path.join(folder, PLAN_FILE)) !== undefined;
}

function layerFolders(environment: Environment): string[] {
  return namesIn(parentOf(environment)).map((name) => path.join(parentOf(environment), name));
}

function parentOf(environment: Environment): string {
  return path.join(workspaceHome(environment), 'git-layers');
}
