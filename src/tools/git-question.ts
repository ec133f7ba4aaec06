// What the user is shown before a git command's changes to protected files, or outside the workspace, are kept.
import type { Stats } from 'node:fs';
import { listNames } from '../common/text';
import { unifiedDiff } from '../edits/quote';
import { powerOf, type Locations } from '../policy/protected';
import type { Intent } from '../protocol/tool';
import { isFolderChange, type LayerChange } from '../shell/git-layer/changes';
import { contentOf } from '../workspace/file-state';
import { rootOf } from '../workspace/paths';

const MAX_LISTED = 200;
const MAX_FILE_BYTES = 256 << 10;
/** The diffs of other files end here. Those of files that grant power are always shown. */
const MAX_DIFF_LINES = 1000;

export function gitQuestion(
  locations: Locations,
  command: string,
  asked: readonly LayerChange[],
  nameOf: (file: string) => string,
): Intent {
  const files = asked.every(isFolderChange) ? asked : asked.filter((change) => !isFolderChange(change));
  const whyOf = ({ path }: LayerChange): string | undefined =>
    powerOf(locations, path) ?? (rootOf(locations.roots, path) && 'a program outside the sandbox runs or obeys it');
  const [powerful, outside] = [files.filter(whyOf), files.filter((change) => !whyOf(change))];
  const names = (changes: readonly LayerChange[]): string => listNames(changes.map(({ path }) => nameOf(path)));
  const reasons = [
    ...[...new Set(powerful.map(whyOf))].map(
      (why) => `Every change to ${names(powerful.filter((change) => whyOf(change) === why))} needs approval: ${why}.`,
    ),
    ...(outside.length ? [`The command changes files outside the workspace: ${names(outside)}.`] : []),
    'So far the command has run only on a copy of the repository. All of its changes are kept, or none.',
  ];
  const diff = powerful.flatMap((change) => diffOf(change, nameOf(change.path)));
  const unshown = outside.filter((change) => {
    const lines = diff.length < MAX_DIFF_LINES ? diffOf(change, nameOf(change.path)) : undefined;
    return !lines || lines.length > MAX_DIFF_LINES || !diff.push(...lines);
  });
  const rest = listNames(
    unshown.map(({ path }) => nameOf(path)),
    MAX_LISTED,
  );
  return {
    title: `Let git change ${names([...powerful, ...outside])}`,
    effects: [{ kind: 'consent', reason: reasons.join(' ') }],
    preview: {
      kind: 'text',
      text: rest ? `${command}\n\nChanged, but not shown: ${rest}` : command,
      diff: diff.join('\n'),
    },
  };
}

function diffOf({ path, source, was, now }: LayerChange, name: string): string[] {
  const heading = [`--- ${was ? `a/${name}` : '/dev/null'}`, `+++ ${now ? `b/${name}` : '/dev/null'}`];
  return [...heading, ...unifiedDiff(textOf(path, was), textOf(source, now)).lines];
}

function textOf(file: string, stats: Stats | undefined): string {
  if (!stats) return '';
  if (stats.isSymbolicLink()) return `[a link to ${contentOf(file, stats).toString()}]\n`;
  if (!stats.isFile()) return '[a folder]\n';
  const content = stats.size > MAX_FILE_BYTES ? undefined : contentOf(file, stats);
  if (!content || content.includes(0)) return `[${stats.size} bytes that are not shown]\n`;
  return `${stats.mode & 0o100 ? '[executable]\n' : ''}${content.toString()}`;
}
