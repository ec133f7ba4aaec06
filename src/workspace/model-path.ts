import path from 'node:path';
import { Refusal } from '../common/errors';
import { plainTwin } from '../common/lookalikes';
import type { Environment } from '../protocol/environment';
import type { Workspace } from '../protocol/workspace';
import { resolvePath, rootOf } from './paths';

export interface Places extends Pick<Environment, 'roots'> {
  workspace: Workspace;
}

/**
 * The real path that a model means, as `resolvePath` gives it. A name that does not exist stands for an existing one
 * that looks the same, if there is exactly one: a screenshot's name on macOS, for example, has a narrow space that no model writes.
 */
export async function modelPath({ roots, workspace }: Places, input: string): Promise<string> {
  const look = (name: string): string => plainTwin(name.normalize());
  async function meant(target: string): Promise<string> {
    const folder = path.dirname(target);
    if (!rootOf(roots, folder) && !workspace.scratch?.holds(folder)) return target;
    if (await workspace.kind(target)) return target;
    const [parent, name] = [await meant(folder), path.basename(target)];
    const entries = (await workspace.kind(parent)) === 'folder' ? await workspace.list(parent) : [];
    const alike = entries.map((entry) => entry.name).filter((other) => look(other) === look(name));
    // The name that was found may be a link, which must not lead out.
    return resolvePath(roots, path.join(parent, alike.length === 1 ? (alike[0] ?? name) : name), workspace);
  }
  const target = resolvePath(roots, input, workspace);
  return meant(target).catch((error: unknown) => {
    if (error instanceof Refusal && error.code === 'no_permission') return target;
    throw error;
  });
}
