// What is staged for each file: its texts for a diff, and its hash for a receipt.
import type { StagedContents } from '../protocol/staging';
import type { Mirror } from './upper';
import { ignoreTest } from './view';

export async function contentsOf({ layer, originals }: Mirror, target: string): Promise<StagedContents> {
  const now = await originals.current(target);
  const { base, staged } = layer.entries.get(target) ?? { base: now, staged: now };
  const texts = await Promise.all([base, staged, now].map((version) => originals.decode(target, version)));
  return { base: texts[0]?.text, staged: texts[1]?.text, current: texts[2]?.text };
}

export async function allContentsOf(mirror: Mirror, targets: readonly string[]): Promise<Map<string, StagedContents>> {
  const all = new Map<string, StagedContents>();
  for (const target of targets) all.set(target, await contentsOf(mirror, target));
  return all;
}

/** Folders and ignored files are left out. */
export function hashesOf(mirror: Mirror): { path: string; hash?: string }[] {
  const ignored = ignoreTest(mirror);
  return [...mirror.layer.entries.values()]
    .filter(({ path, base, staged }) => (base?.hash ?? staged?.hash) && !ignored(path))
    .map(({ path, staged }) => ({ path, hash: staged?.hash }));
}
