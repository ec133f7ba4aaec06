// The settings that git gets in the sandbox, through its environment.
import path from 'node:path';
import { tryLstat, tryReadText } from '../../store/look';
import { withGitSettings } from '../../workspace/git';
import type { Variables } from '../variables';
import { repositories } from './git';
import type { Access } from './profile';

/** `temp` is the temporary folder, as the command sees it. */
export function withGitVariables(env: Variables, access: Access, roots: readonly string[], temp: string): Variables {
  if (access.layer) {
    // Housekeeping could drop the objects of a ref that was deleted only on the layer, and would outlast the command.
    const settings = Object.entries({ 'gc.auto': '0', 'maintenance.auto': 'false' });
    return withGitSettings({ ...env, ...access.layer.variables }, settings);
  }
  // Even `git status` has LFS write a copy of each changed file, which cannot go to a read-only `.git`.
  const storage = !access.git && roots.some(usesLfs) && path.join(temp, '.git-lfs');
  return storage ? withGitSettings(env, [['lfs.storage', storage]]) : env;
}

function usesLfs(root: string): boolean {
  return repositories(root, '/').some(
    ({ entry, stores }) =>
      stores.some((store) => tryLstat(path.join(store, 'lfs'))) ||
      tryReadText(path.join(entry, '../.gitattributes')).includes('filter=lfs'),
  );
}
