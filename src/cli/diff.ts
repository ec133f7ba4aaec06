import { unifiedDiff } from '../edits/quote';
import type { StagedContents, StagedFile } from '../protocol/staging';
import { mergeOver } from '../versions/merge';
import { EXIT, type Command } from './command';
import { withNamedConversation } from './host';
import { warn } from './printer';
import { nothingStaged } from './staged';
import { plain } from './terminal';

/** How many files' texts are in memory at once. */
const BATCH = 500;

const DONE = { create: 'new', modify: 'changed', delete: 'deleted' };

export const diffCommand: Command = {
  usage: 'diff [ID|last] [--json]',
  summary: 'Prints the staged changes as a patch, or with --json lists them.',
  run: (invocation) =>
    withNamedConversation('diff', invocation, async ({ stage, log }) => {
      const { files, outputs } = await stage.changes();
      if (invocation.options.json) {
        console.log(JSON.stringify({ conversation: log.id, files, outputs }));
        return EXIT.completed;
      }
      if (!files.length && !outputs.length) warn(nothingStaged(invocation, log));
      // A pipe gets the exact text, so that it can be applied.
      const print = (lines: string[]): void => {
        const text = `${lines.join('\n')}\n`;
        process.stdout.write(process.stdout.isTTY ? plain(text) : text);
      };
      for (let start = 0; start < files.length; start += BATCH) {
        const batch = files.slice(start, start + BATCH);
        const texts = await stage.allContents(batch.filter(({ kind }) => kind === 'text').map(({ path }) => path));
        for (const file of batch) print(patchOf(file, texts.get(file.path) ?? {}));
      }
      for (const { name, change, caution } of outputs)
        print([remark(name, caution ?? `ignored output, ${change === 'write' ? 'written' : 'deleted'}`)]);
      return EXIT.completed;
    }),
};

/** What no hunk can say goes on a line of its own, which `git apply` and `patch` pass over. */
function patchOf(file: StagedFile, { base = '', staged, current }: StagedContents): string[] {
  const { name, kind, change, detail, conflict, caution } = file;
  const after =
    conflict && staged !== undefined && current !== undefined ? mergeOver(base, staged, current).text : staged;
  const { lines } = unifiedDiff(current ?? '', after ?? '', 3, (text) => text.split('\n'));
  const what = {
    text: change === 'modify' ? 'file' : 'empty file',
    binary: 'binary file',
    link: 'link',
    folder: 'folder',
  };
  const remarks = [
    !lines.length && `${DONE[change]} ${what[kind]}`,
    detail,
    conflict && `CONFLICT. ${conflict}`,
    caution,
  ];
  const side = (prefix: string, text?: string): string => (text === undefined ? '/dev/null' : header(prefix + name));
  return [
    ...remarks.flatMap((text) => (text ? [remark(name, text)] : [])),
    ...(lines.length ? [`--- ${side('a/', current)}`, `+++ ${side('b/', after)}`, ...lines] : []),
  ];
}

function remark(name: string, text: string): string {
  return `# ${plain(`${name}: ${text}`).replaceAll('\n', ' ')}`;
}

/** Quoted as git does it. A tab ends a name that has a space. */
function header(name: string): string {
  const escape = (character: string): string =>
    [...Buffer.from(character)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('');
  const escaped = name.replace(/[\p{Cc}"\\]/gu, escape);
  return escaped !== name ? `"${escaped}"` : name.includes(' ') ? `${name}\t` : name;
}
