// What is staged for each file: its texts for a diff, and its hash for a receipt.
import type { StagedContents } from '../protocol/staging';
import type { LayerParts } from './upper';
import { ignoreTest } from './view';

export async function contentsOf({ layer, versions }: LayerParts, target: string): Promise<StagedContents> {
  const now = await versions.current(target);
  const { base, staged } = layer.entries.get(target) ?? { base: now, staged: now };
  const texts = await Promise.all([base, staged, now].map((version) => versions.decode(target, version)));
  return { base: texts[0]?.text, staged: texts[1]?.text, current: texts[2]?.text };
}

export async function allContentsOf(
  parts: LayerParts,
  targets: readonly string[],
): Promise<Map<string, StagedContents>> {
  const all = new Map<string, StagedContents>();
  for (const target of targets) all.set(target, await contentsOf(parts, target));
  return all;
}

/** Folders and ignored files are left out. */
export function hashesOf(parts: LayerParts): { path: string; hash?: string }[] {
  const ignored = ignoreTest(parts);
  return [...parts.layer.entries.values()]
    .filter(({ path, base, staged }) => (base?.hash ?? staged?.hash) && !ignored(path))
    .map(({ path, staged }) => ({ path, hash: staged?.hash }));
}
