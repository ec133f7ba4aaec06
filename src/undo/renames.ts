// The renames among logged changes. The log has each as two changes, which undo and redo treat as one.
import type { ChangedFile } from '../protocol/changes';
import { matchRenames, type Candidate } from '../versions/match-renames';
import type { ContentStore } from '../versions/snapshots';
import { fromLogged, isLink } from '../versions/version';
import { reversed, type CallChanges } from './history';

/** Changes in the order in which they are to be made. Each rename moves the content of its first to its second. */
export interface Steps {
  changes: readonly ChangedFile[];
  renames: [ChangedFile, ChangedFile][];
}

/**
 * Each of `groups` was changed at one time. A rename is one that the `calls` logged as such, else a pair that is alike
 * within a group, else a copy in one group whose original another deletes.
 */
export function withRenames(content: ContentStore, groups: ChangedFile[][], calls: readonly CallChanges[]): Steps {
  const files = calls.flatMap((call) => call.files);
  const oldNames = new Map(files.flatMap(({ path, movedFrom }) => (movedFrom ? [[path, movedFrom]] : [])));
  const renames: Steps['renames'] = [];
  const tied = new Set<ChangedFile>();
  const tie = (source: ChangedFile, target: ChangedFile): void => {
    renames.push([source, target]);
    tied.add(source).add(target);
  };
  const match = (among: ChangedFile[]): void => {
    const free = among.filter((file) => !tied.has(file));
    const [deleted, written] = [free.filter(({ after }) => !after), free.filter(({ after }) => after)];
    for (const pair of matchRenames(content, deleted.map(candidate), written.map(candidate))) tie(...pair);
  };
  for (const group of groups) {
    const deleted = new Map(group.filter(({ after }) => !after).map((file) => [file.path, file]));
    for (const target of group.filter(({ after }) => after)) {
      const source = deleted.get(target.movedFrom ?? oldNames.get(target.path) ?? '');
      if (source && !tied.has(source)) tie(source, target);
    }
    match(group);
  }
  const changes = groups.flat();
  if (groups.length > 1) match(changes.filter(({ before, after, ignored }) => !ignored && !(before && after)));
  return { changes, renames };
}

function candidate(file: ChangedFile): Candidate<ChangedFile> {
  const { path, from, to } = fromLogged(file);
  // A build's outputs are too many to compare by their lines.
  return {
    of: file,
    path,
    hash: (to ?? from)?.hash ?? '',
    link: isLink(to ?? from),
    replaces: !!(from ?? file.ignored),
  };
}

export function backwards({ changes, renames }: Steps): Steps {
  const back = new Map(changes.toReversed().map((change) => [change, reversed(change)]));
  const of = (change: ChangedFile): ChangedFile => back.get(change) ?? change;
  return { changes: [...back.values()], renames: renames.map(([source, target]) => [of(target), of(source)]) };
}

/** Passes each path's value on to the other names of its file, unless they have their own. */
export function spread<T>(renames: readonly [string, string][], values: Iterable<[string, T]>): Map<string, T> {
  const others = new Map<string, string[]>();
  for (const [a, b] of renames) others.set(a, [...(others.get(a) ?? []), b]).set(b, [...(others.get(b) ?? []), a]);
  const all = new Map(values);
  // The loop also visits the entries that it adds.
  for (const [path, value] of all)
    for (const other of others.get(path) ?? []) if (!all.has(other)) all.set(other, value);
  return all;
}
