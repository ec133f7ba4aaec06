import type { Intent } from '../protocol/tool';
import type { Places } from '../workspace/model-path';
import { displayPath } from '../workspace/paths';

/** A notebook's unsaved cells and outputs have no text that Belay could read or merge, so the user is asked to save them. */
export function offerToSave(
  { roots, workspace }: Places,
  path: string,
): (Intent & { save: () => Promise<unknown> }) | undefined {
  const save = workspace.notebookSaver?.(path);
  const name = displayPath(roots, path);
  const reason = `${name} has unsaved changes, which Belay sees only once they are saved.`;
  return save && { title: `Save ${name}`, effects: [{ kind: 'consent', reason }], save };
}
