import path from 'node:path';
import type { Gap } from '../protocol/changes';
import type { Environment } from '../protocol/environment';
import type { CallScope } from '../protocol/tool';
import { displayPath } from '../workspace/paths';
import { nameGap } from './gaps';
import type { Difference } from './tree';

/** Logs what a call changed, if anything. */
export function record(
  { roots }: Pick<Environment, 'roots'>,
  { journal, callId }: Pick<CallScope, 'journal' | 'callId'>,
  found: Difference,
  { gaps = [], build = false }: { gaps?: Gap[]; build?: boolean } = {},
): void {
  const all = found.files.map((file) => ({ ...file, name: displayPath(roots, file.path) }));
  const byproducts = all.filter((file) => build && file.ignored);
  const uncovered = [...found.uncovered.map((gap) => nameGap(roots, gap)), ...gaps];
  // The sandbox makes an empty `.vscode` to mount over. Removing it would lift that protection.
  const folders = found.folders.filter(
    (folder) => !roots.some((root) => folder.path === path.join(root.path, '.vscode')),
  );
  if (!all.length && !folders.length && !uncovered.length) return;
  journal.append({
    type: 'files_changed',
    callId,
    files: all.filter((file) => !(build && file.ignored)),
    ...(byproducts.length > 0 && { byproducts }),
    ...(folders.length > 0 && { folders }),
    ...(uncovered.length > 0 && { uncovered }),
  });
}
