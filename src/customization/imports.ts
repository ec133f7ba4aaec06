// `@path` in a file of instructions or a command names another file to send along.
import path from 'node:path';
import { messageOf } from '../common/errors';
import { tryStat } from '../store/look';
import { expandHome } from '../workspace/paths';
import { admitted, holds, repositoryBounds, type Bounds, type LoaderHost } from './bounds';
import type { Located } from './locate';
import { codeLines } from './markdown';

const MAX_MENTIONS = 200;
const MENTION = /(?<=^|[\s(*_])@((?:\\ |[^\s`])+)/g;
/** Unlike `@someone` or `@scope/package`, these can only mean a file. */
const CLEARLY_A_PATH = /^(\.{1,2}|~)[/\\]|\.mdc?$/i;

export type Importer = Pick<Located, 'file' | 'base' | 'bounds'>;

/** `line` counts from 0 in the text. `refused` is a phrase that follows "it cannot be imported:". */
export type Import = { name: string; line: number; written: string } & (
  { file: string; bounds?: Bounds } | { refused: string } | { missing: true }
);

/** A path starts from the importing file's folder, or else from its place's. Code is passed over. */
export function importsOf(host: LoaderHost, importer: Importer, text: string): Import[] {
  const repository = repositoryBounds(host);
  // The user's own file may lead to one of the repository, which is then held to the repository.
  const bounds = importer.bounds ?? (holds(repository, importer.file) ? repository : undefined);
  return mentionsIn(text).flatMap(({ name, line }): Import[] => {
    const candidates = [path.dirname(importer.file), importer.base].map((from) => path.resolve(from, expandHome(name)));
    const written = candidates.find((file) => tryStat(file)?.isFile());
    const about = { name, line, written: written ?? candidates[0] ?? name };
    if (written === undefined && (!CLEARLY_A_PATH.test(name) || candidates.some(tryStat))) return [];
    try {
      const file = admitted(host, about.written, bounds ?? (holds(repository, about.written) ? repository : undefined));
      if (written === undefined) return [{ ...about, missing: true }];
      const refused = host.hidden(written) ?? host.hidden(file) ?? host.guarded?.(file);
      return [refused ? { ...about, refused } : { ...about, file, bounds }];
    } catch (error) {
      return [{ ...about, refused: `${messageOf(error).replace(/\.$/, '')}.` }];
    }
  });
}

function mentionsIn(text: string): { name: string; line: number }[] {
  if (!text.includes('@')) return [];
  const lines = text.split('\n');
  const code = codeLines(lines);
  const found = new Map<string, number>();
  lines.forEach((line, index) => {
    for (const [, word = ''] of code[index] ? [] : line.replace(/`[^`]*`/g, '').matchAll(MENTION)) {
      if (word.length > 1000 || found.size >= MAX_MENTIONS) continue;
      const name = word.replace(/[#，。；、）].*|[.,;:!?)\]*"']+$/g, '').replaceAll('\\ ', ' ');
      if (name && !name.includes('\0') && !found.has(name)) found.set(name, index);
    }
  });
  return [...found].map(([name, line]) => ({ name, line }));
}
