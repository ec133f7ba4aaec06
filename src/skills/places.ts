// Where skills and plugins may lie.
import path from 'node:path';
import type { Environment } from '../protocol/environment';
import type { VisibleFiles } from '../protocol/visible-files';
import { realPath, rootOf } from '../workspace/paths';

export type SkillHost = Environment & Pick<VisibleFiles, 'hidden'>;

/**
 * The real path of `written`. Throws for one that the user's rules deny, and for a link out of the workspace: a
 * skill's folder becomes readable, and a repository may not choose what that is.
 */
export function admitted({ roots, hidden }: SkillHost, written: string): string {
  const real = realPath(written);
  const denial = hidden(written) ?? hidden(real);
  if (denial) throw new Error(denial);
  const inWorkspace = rootOf(roots, written) ?? rootOf(roots, realPath(path.dirname(written)));
  if (inWorkspace && !rootOf(roots, real)) throw new Error('it is a link that leads out of the workspace');
  return real;
}
