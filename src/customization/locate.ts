// Turns places into the files that are there. It only looks: `loader.ts` reads them.
import { readdirSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import * as z from 'zod';
import { codeOf, messageOf } from '../common/errors';
import { problemAt, type ConfigProblem } from '../mcp/config/sources';
import { isFolder, tryLstat } from '../store/look';
import { displayPath, isInside, rootOf } from '../workspace/paths';
import { admitted, repositoryBounds, repositoryFolders, type Bounds, type LoaderHost } from './bounds';
import { SKILL_FILE, type Dialect, type Kind, type Place } from './places';
import type { Plugin } from './plugins';

const MAX_FILES = 500;
const MAX_DEPTH = 6;
const MAX_SKILL_DEPTH = 3;
const MAX_FOLDERS = 2000;
export const Texts = z.array(z.string().trim().min(1));

/** These need no trust: instructions are text that the model could read anyway, and a rule only tightens. */
const HARMLESS: readonly Kind[] = ['instructions', 'settings'];

export type Origin = 'workspace' | 'user' | 'plugin' | 'bundled';

export interface Located {
  kind: Kind;
  dialect: Dialect;
  origin: Origin;
  plugin?: Plugin;
  /** The folder that its place starts from, such as the one that holds `.claude`. */
  base: string;
  /** Absolute, as it was found. */
  written: string;
  /** Its real path. */
  file: string;
  /** For people and the model: from the workspace's first folder, from `~`, or absolute. */
  shown: string;
  /** Its path in the place's folder, without the ending: `git/commit` for `commands/git/commit.md`. */
  stem: string;
  /** Where the files that it names must lie. The user's own files have no bounds. */
  bounds?: Bounds;
  /** Why it is not used, as a sentence. Such a file is listed and never read. */
  off?: string;
}

type Start = Pick<Located, 'origin' | 'plugin' | 'base' | 'bounds'> & { top: string };

/** A file that two places reach is found once, by the first that is in use. */
export function locate(
  host: LoaderHost,
  places: readonly Place[],
  plugins: () => readonly Plugin[],
): { files: Located[]; problems: ConfigProblem[] } {
  const disabled = host.settings.read('customizations.disabled', Texts);
  const problems: ConfigProblem[] = disabled.problems.map((text) => ({ text }));
  const files = new Map<string, Located>();
  const repository = {
    folders: host.roots.flatMap((root) => repositoryFolders(root.path)),
    bounds: repositoryBounds({ ...host, trusted: () => true }),
  };

  function whyOff(
    { kind, dialect }: Place,
    { origin, plugin }: Start,
    written: string,
    shown: string,
  ): string | undefined {
    const inWorkspace = rootOf(host.roots, written) !== undefined;
    // A workspace's settings cannot turn off the user's own files.
    const theirs = origin === 'workspace' ? disabled.workspace.flatMap(({ value }) => value) : [];
    const entry = [...(disabled.user ?? []), ...theirs].find((text) => names(text, dialect, shown, plugin));
    if (entry !== undefined) return `"${entry}" is in the setting belay.customizations.disabled.`;
    if (host.trusted() || origin === 'bundled' || kind === 'settings') return undefined;
    const needsTrust = HARMLESS.includes(kind)
      ? origin === 'workspace' && !inWorkspace
      : origin === 'workspace' || inWorkspace;
    return needsTrust ? 'The workspace is not trusted.' : undefined;
  }

  for (const place of places) {
    for (const start of startsOf(host, place, repository, plugins)) {
      const { top, ...from } = start;
      const show = (written: string): string => shownPath(host, place, start, written);
      // A place that is off is not searched beyond its bounds either, but its faults are not reported.
      const report = (at: string, line: number | undefined, cause: string): void => {
        if (!whyOff(place, start, at, show(at))) problems.push(problemAt(at, line, cause));
      };
      for (const written of filesAt(place, top, (folder) => admitted(host, folder, start.bounds), report)) {
        try {
          const shown = show(written);
          const off = whyOff(place, start, written, shown);
          const file = off ? written : admitted(host, written, start.bounds);
          if (files.has(file) && (off || !files.get(file)?.off)) continue;
          if (files.size >= MAX_FILES) {
            report(written, 1, `Belay reads at most ${MAX_FILES} files of this kind`);
            break;
          }
          const { kind, dialect } = place;
          files.set(file, { ...from, kind, dialect, written, file, shown, stem: stemOf(place, top, written), off });
        } catch (error) {
          report(written, 1, messageOf(error));
        }
      }
    }
  }
  return { files: [...files.values()], problems };
}

function startsOf(
  host: LoaderHost,
  place: Place,
  repository: { folders: string[]; bounds: Bounds },
  plugins: () => readonly Plugin[],
): Start[] {
  const at = (origin: Origin, base: string, bounds?: Bounds): Start => ({
    ...{ origin, base, bounds },
    top: path.resolve(base, place.path),
  });
  switch (place.base) {
    case 'workspace':
      return host.roots.map((root) => at('workspace', root.path));
    case 'repository': {
      const wide = host.trusted() || place.kind === 'settings';
      const bounds = wide ? repository.bounds : repositoryBounds(host);
      return [...new Set(repository.folders)].map((folder) => at('workspace', folder, bounds));
    }
    case 'user':
      return [at('user', os.homedir())];
    case 'belay':
      return [at('user', host.home)];
    case 'bundled':
      return [at('bundled', host.assets)];
    case 'plugin':
      return plugins().flatMap((plugin) => {
        const start = { ...at('plugin', plugin.folder, { name: 'its plugin', folders: [plugin.folder] }), plugin };
        return [start, ...(plugin.paths[place.kind] ?? []).map((top) => ({ ...start, top }))];
      });
  }
}

function shownPath({ roots }: LoaderHost, place: Place, { origin, base }: Start, written: string): string {
  const from = (folder: string): string => path.relative(folder, written).replaceAll(path.sep, '/');
  if (place.base === 'user' && !path.isAbsolute(place.path)) return `~/${from(base)}`;
  return origin === 'workspace' && isInside(base, roots[0].path) ? from(roots[0].path) : displayPath(roots, written);
}

/** Whether an entry of `belay.customizations.disabled` names a file: by its tool, its plugin, its path or a folder. */
function names(entry: string, dialect: Dialect, shown: string, plugin?: Plugin): boolean {
  const wanted = entry.replaceAll('\\', '/').replace(/^\.\/|\/+$/g, '');
  if (plugin ? wanted === plugin.name : wanted.toLowerCase() === dialect) return true;
  const spelled = shown.replaceAll('\\', '/');
  return [spelled, spelled.replace(/^(\.\.\/)+/, '')].some((form) => `${form}/`.startsWith(`${wanted}/`));
}

function stemOf({ endings = [] }: Place, top: string, written: string): string {
  const name = (path.relative(top, written) || path.basename(written)).replaceAll(path.sep, '/');
  const ending = endings.find((end) => name.toLowerCase().endsWith(end.toLowerCase())) ?? '';
  return name.slice(0, name.length - ending.length).replace(/\/$/, '');
}

/** `top` itself if it is no folder. Folders may group files, but a skill's own folders are not searched. */
function filesAt(
  { endings, except = [] }: Place,
  top: string,
  admit: (folder: string) => string,
  report: (at: string, line: number | undefined, cause: string) => void,
): string[] {
  if (!tryLstat(top)) return [];
  const skills = endings?.[0] === SKILL_FILE;
  if (!isFolder(top)) return skills ? [] : [top];
  if (!endings) return [];
  const wanted = (name: string): boolean =>
    skills ? name.toUpperCase() === SKILL_FILE.toUpperCase() : endings.some((end) => name.toLowerCase().endsWith(end));
  const deepest = skills ? MAX_SKILL_DEPTH : MAX_DEPTH;
  const visited = new Set<string>();
  const visit = (folder: string, depth: number): string[] => {
    try {
      const real = admit(folder);
      if (visited.has(real) || visited.add(real).size > MAX_FOLDERS) return [];
      const entries = readdirSync(folder, { withFileTypes: true })
        .filter(
          ({ name }) => !['.git', 'node_modules', ...(depth ? [] : except)].includes(name) && !name.startsWith('._'),
        )
        .map((entry) => ({ entry, full: path.join(folder, entry.name) }))
        .sort((a, b) => (a.full < b.full ? -1 : 1));
      const inner = entries.filter(
        ({ entry, full }) => entry.isDirectory() || (entry.isSymbolicLink() && isFolder(full)),
      );
      const own = entries.filter((item) => wanted(item.entry.name) && !inner.includes(item)).map(({ full }) => full);
      const isSkill = skills && own.length > 0;
      if (depth === deepest || (isSkill && depth > 0)) return own;
      return [...own, ...inner.flatMap(({ full }) => visit(full, isSkill ? deepest : depth + 1))];
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') report(folder, undefined, messageOf(error));
      return [];
    }
  };
  const files = visit(top, 0);
  if (visited.size > MAX_FOLDERS) report(top, undefined, `only its first ${MAX_FOLDERS} folders are searched`);
  return files;
}
