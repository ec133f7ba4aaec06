// The files as they would be after edits that have been proposed and not yet made.
import { Refusal } from '../common/errors';
import type { ProposedFile } from '../protocol/edits';
import type { FileWrite } from '../protocol/workspace';
import { storedText, type EditHost } from './apply';

/** `proposed` is in the order of the calls. The host that this gives is only for planning a further edit. */
export function afterProposed(host: EditHost, proposed: readonly ProposedFile[] = []): EditHost {
  if (!proposed.length) return host;
  const { workspace } = host;
  const first = (path?: string): ProposedFile | undefined =>
    proposed.find((file) => path !== undefined && [file.path, file.from].includes(path));
  const last = (path: string): ProposedFile | undefined =>
    proposed.findLast((file) => [file.path, file.from].includes(path));
  const isGone = (file: ProposedFile, path: string): boolean => file.after === undefined || file.from === path;
  /** A change to a file that is still to be made or moved is checked as a part of that. */
  const onDisk = (write: FileWrite): FileWrite[] => {
    const file = first(write.path) ?? first(write.from);
    if (!file) return [write];
    if (write.from || write.before === undefined || write.after === undefined) return [];
    return [{ ...write, from: file.from, before: storedText(host, file.before) }];
  };
  return {
    ...host,
    workspace: {
      ...workspace,
      async kind(path) {
        const file = last(path);
        return file ? (isGone(file, path) ? undefined : 'file') : workspace.kind(path);
      },
      async readText(path) {
        const file = last(path);
        if (!file) return workspace.readText(path);
        if (isGone(file, path)) throw new Refusal('not_found', `${file.name} does not exist.`);
        return { text: storedText(host, file.after) ?? '', unsaved: false };
      },
      check: (writes) => workspace.check(writes.flatMap(onDisk)),
    },
  };
}
