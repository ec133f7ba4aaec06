import path from 'node:path';
import * as z from 'zod';
import type { Environment } from '../protocol/environment';
import { readJsonFile } from '../store/json-file';
import { rootOf } from './paths';

const Section = z.record(z.string(), z.unknown());
const Encoding = z.union([
  z.object({ 'files.encoding': z.string() }).transform((section) => section['files.encoding']),
  z.object({ files: z.object({ encoding: z.string() }) }).transform((section) => section.files.encoding),
]);

/** VS Code's ids for languages whose id is not their extension. */
const LANGUAGES: Record<string, string> = Object.fromEntries(
  Object.entries({
    bat: 'cmd',
    c: 'h',
    cpp: 'cc cxx hpp hh hxx',
    csharp: 'cs',
    html: 'htm',
    javascript: 'js cjs mjs',
    markdown: 'md',
    perl: 'pl pm',
    plaintext: 'txt csv',
    powershell: 'ps1 psm1 psd1',
    python: 'py',
    ruby: 'rb',
    rust: 'rs',
    shellscript: 'sh bash',
    typescript: 'ts cts mts',
    vb: 'vbs bas',
    yaml: 'yml',
  }).flatMap(([language, extensions]) => extensions.split(' ').map((extension) => [extension, language])),
);

/** `files.encoding` without an editor: a language's setting before the general one, and a folder's before the user's. */
export function encodingSetting(
  { roots, home }: Pick<Environment, 'roots' | 'home'>,
  file: string,
): string | undefined {
  const root = rootOf(roots, file) ?? roots[0];
  const levels = [path.join(root.path, '.vscode'), home].map((folder) => {
    const json = readJsonFile(path.join(folder, 'settings.json'));
    return (json.kind === 'parsed' && Section.safeParse(json.value).data) || {};
  });
  const extension = path.extname(file).slice(1).toLowerCase();
  const tag = `[${LANGUAGES[extension] ?? extension}]`;
  const forLanguage = levels.flatMap((level) => Object.entries(level).filter(([key]) => key.includes(tag)));
  return [...forLanguage.map(([, section]) => section), ...levels]
    .map((section) => Encoding.safeParse(section).data)
    .find((encoding) => encoding !== undefined);
}
