// Staged files as the diff editor shows them: the user's text on the left, and what accepting gives on the right.
import type { FileChange } from '../../edits/draft';
import { mergeOver } from '../../edits/merge';
import type { Stage, StagedContents, StagedFile } from '../../protocol/staging';
import { MAX_REVIEWED } from '../changes/keep';

export interface ShownFile extends FileChange {
  staged: StagedFile;
}

export function shownFile(staged: StagedFile, contents: StagedContents): ShownFile {
  const { base = '', current: before, staged: after } = contents;
  const file = { staged, path: staged.path, name: staged.name, before, after };
  if (!staged.conflict) return file;
  if (before === undefined || after === undefined) return { ...file, conflicts: [] };
  const { text, lost } = mergeOver(base, after, before);
  return { ...file, after: text, conflicts: lost };
}

/** Reads the texts of the first files of a list, and of the `wanted` ones. It reads again only what has changed. */
export function fileReader(
  stage: Stage,
): (files: readonly StagedFile[], wanted: readonly string[]) => Promise<ShownFile[]> {
  let known = new Map<string, ShownFile>();
  return async (files, wanted) => {
    const next = new Map<string, ShownFile>();
    for (const staged of files) {
      if (staged.kind !== 'text' || (next.size >= MAX_REVIEWED && !wanted.includes(staged.path))) continue;
      const key = JSON.stringify(staged);
      const old = known.get(key);
      // The entry of a conflict stays the same while the user's text changes.
      const file = old && !staged.conflict ? old : shownFile(staged, await stage.contents(staged.path));
      next.set(key, old && old.before === file.before && old.after === file.after ? old : file);
    }
    known = next;
    return [...next.values()];
  };
}
