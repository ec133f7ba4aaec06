// The files that a call to an MCP tool shows in its arguments, so that pins and path rules bind it as they bind edits.
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { attempt } from '../common/errors';
import type { ChangedPaths, Classifier } from '../protocol/command';
import { isFolder } from '../store/look';
import { expandHome } from '../workspace/paths';
import { CODE_PARAMETERS, split } from './risk';

const MAX_PATHS = 500;
const MAX_BASES = 4;
const MAX_LENGTH = 4096;
/** The last word of a parameter that holds a path, such as `path`, `outputDir` or `file_names`. */
const PLACE =
  /^(?:\w*path|file(?:name)?|dir|directory|directories|folder|cwd|root|source|src|dest|destination|target|output|from|to|uri)s?$/;
const PROSE =
  /^(?:content|text|string|body|message|title|description|comment|query|pattern|observation|exclude|ignore|branch|ref)s?$/;
const ARRIVAL = /^(?:dest|destination|to|new|cwd|root|repo|repository|project|workspace)$/;
const REMOVES = /^(?:delete|remove|rm|rmdir|move|mv|rename|trash|unlink|erase|wipe)$/;

/** Absolute paths. Those in `writes` are only read by a tool that reads. Relative ones start from each of `bases`. */
export async function namedPaths(
  tool: string,
  args: unknown,
  bases: readonly [string, ...string[]],
  classifier: Classifier,
): Promise<ChangedPaths> {
  const values = stringsIn(args, '');
  const isCode = (key: string[]): boolean => CODE_PARAMETERS.has(key.join(''));
  const named = values.flatMap(({ key, text }) =>
    !isCode(key) && isPath(key, text) ? { key, text: attempt(() => fileURLToPath(text)) ?? expandHome(text) } : [],
  );
  // A folder among the arguments, such as `repo_path`, may be where the others start.
  const folders = named.flatMap(({ text }) => (path.isAbsolute(text) && isFolder(text) ? text : []));
  const starts = [...new Set([...bases, ...folders])].slice(0, MAX_BASES);
  const resolve = ({ text }: { text: string }): string[] => starts.map((start) => path.resolve(start, text));
  const removing = split(tool).some((word) => REMOVES.test(word));
  const removed = named.filter(({ key }) => removing && !key.some((word) => ARRIVAL.test(word)));

  const commands = values.filter(({ key }) => isCode(key)).slice(0, MAX_BASES);
  const risks = await Promise.all(commands.map(({ text }) => classifier.classify(text, folders[0] ?? bases[0])));
  const parts = risks.flatMap((risk) => risk.parts);
  const all = (own: string[], kind: keyof ChangedPaths): string[] =>
    [...new Set([...own, ...parts.flatMap((part) => part[kind] ?? [])])].slice(0, MAX_PATHS);
  const writes = all(named.flatMap(resolve), 'writes');
  const removes = all(
    removed.flatMap(resolve).filter((target) => !bases.includes(target)),
    'removes',
  );
  return { ...(writes.length > 0 && { writes }), ...(removes.length > 0 && { removes }) };
}

/** Under any other name, only a single word with a slash or an extension counts: "migrations" may be a label. */
function isPath(key: string[], text: string): boolean {
  if (text === '' || text.length > MAX_LENGTH || /[\n\0]/.test(text) || /^(?!file:)\w{2,}:\/\//.test(text))
    return false;
  if (key.some((word) => /^(?:exclude|ignore)/.test(word))) return false;
  if (PLACE.test(key.at(-1) ?? '') || /^file names?$/.test(key.join(' '))) return true;
  return !PROSE.test(key.at(-1) ?? '') && /^\S+$/.test(text) && /[/\\]|\.\w+$/.test(text);
}

/** Each string, with the words of the nearest name above it. */
function stringsIn(value: unknown, name: string): { key: string[]; text: string }[] {
  if (typeof value === 'string') return [{ key: split(name), text: value }];
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => stringsIn(inner, Array.isArray(value) ? name : key));
}
