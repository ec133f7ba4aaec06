import type { Gap } from '../../protocol/changes';
import type { Environment } from '../../protocol/environment';
import type { CallScope } from '../../protocol/tool';
import { displayPath } from '../../workspace/paths';
import { nameGap } from './gaps';
import type { Difference } from './tree';

/** Logs what a call changed, if anything. */
export function record(
  { roots }: Pick<Environment, 'roots'>,
  { journal, callId }: CallScope,
  found: Difference,
  { gaps = [], build = false }: { gaps?: Gap[]; build?: boolean } = {},
): void {
  const all = found.files.map((file) => ({ ...file, name: displayPath(roots, file.path) }));
  const byproducts = all.filter((file) => build && file.ignored);
  const uncovered = [...found.uncovered.map((gap) => nameGap(roots, gap)), ...gaps];
  if (!all.length && !found.folders.length && !uncovered.length) return;
  journal.append({
    type: 'files_changed',
    callId,
    files: all.filter((file) => !(build && file.ignored)),
    ...(byproducts.length > 0 && { byproducts }),
    ...(found.folders.length > 0 && { folders: found.folders }),
    ...(uncovered.length > 0 && { uncovered }),
  });
}
