// Finds the skills. A broken one is reported, and the others still load.
import { readdirSync } from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { codeOf, messageOf } from '../common/errors';
import { problemAt, type ConfigProblem } from '../mcp/config/sources';
import { tryStat } from '../store/look';
import { expandHome, isInside, rootOf } from '../workspace/paths';
import { admitted, type SkillHost } from './places';
import { readPlugins, type Plugin } from './plugins';
import { SkillError, type SkillFile } from './skill-file';

const WORKSPACE_FOLDERS = ['.agents/skills', '.claude/skills', '.github/skills'];
const USER_FOLDERS = ['~/.agents/skills', '~/.claude/skills'];
const MAX_SKILLS = 500;
const MAX_DEPTH = 3;
const MAX_FOLDERS = 2000;
const Texts = z.array(z.string().trim().min(1));

export interface Skill extends SkillFile {
  /** Real paths. */
  file: string;
  folder: string;
  origin: 'workspace' | 'user' | 'plugin' | 'bundled';
  plugin?: Plugin;
}

export interface FoundSkills {
  /** In order of precedence. */
  skills: Skill[];
  plugins: Plugin[];
  problems: ConfigProblem[];
}

type Source = Pick<Skill, 'folder' | 'origin' | 'plugin'>;

/** Of two skills with one name the first counts, and a plugin's is renamed to `PLUGIN:NAME`. */
export async function discover(place: SkillHost, read: (file: string) => Promise<SkillFile>): Promise<FoundSkills> {
  const { plugins, problems } = readPlugins(place);
  const folders = place.settings.read('skills.folders', Texts);
  const off = place.settings.read('skills.disabled', Texts);
  problems.push(...[...folders.problems, ...off.problems].map((text) => ({ text })));
  const disabled = new Set([...(off.user ?? []), ...off.workspace.flatMap(({ value }) => value)]);

  const skills = new Map<string, Skill>();
  const seen = new Set<string>();
  for (const source of sourcesOf(place, folders.user ?? USER_FOLDERS, plugins)) {
    for (const written of skillFilesIn(source.folder, problems)) {
      try {
        const { file, folder } = locate(place, source, written);
        if (seen.has(file)) continue;
        if (seen.add(file).size > MAX_SKILLS) {
          problems.push(problemAt(written, 1, `Belay reads at most ${MAX_SKILLS} skills`));
          break;
        }
        const skill = { ...(await read(written)), ...source, file, folder };
        if (source.plugin && skills.has(skill.name)) skill.name = `${source.plugin.name}:${skill.name}`;
        const earlier = skills.get(skill.name);
        if (disabled.has(skill.name)) continue;
        if (!earlier) skills.set(skill.name, skill);
        // Only two different skills from the same origin conflict. A skill may override one from a later origin.
        else if (earlier.origin === skill.origin && earlier.body !== skill.body) {
          throw new SkillError(`not used, since ${earlier.file} is also named "${skill.name}"`);
        }
      } catch (error) {
        problems.push(problemAt(written, error instanceof SkillError ? error.line : 1, messageOf(error)));
      }
    }
  }
  const distinct = [...new Map(problems.map((problem) => [problem.text, problem])).values()];
  return { skills: [...skills.values()], plugins, problems: distinct };
}

function sourcesOf({ roots, home, assets, trusted }: SkillHost, own: string[], plugins: Plugin[]): Source[] {
  const from = (origin: Skill['origin'], folders: string[], plugin?: Plugin): Source[] =>
    folders.map((folder) => ({ folder, origin, plugin }));
  const users = [path.join(home, 'skills'), ...own.map((folder) => path.resolve(roots[0].path, expandHome(folder)))];
  const written = [
    ...from(
      'workspace',
      roots.flatMap((root) => WORKSPACE_FOLDERS.map((name) => path.join(root.path, name))),
    ),
    ...from('user', users),
    ...plugins.flatMap((plugin) => from('plugin', plugin.skillFolders, plugin)),
  ];
  return [
    ...written.filter(({ folder }) => trusted() || !rootOf(roots, folder)),
    ...from('bundled', [path.join(assets, 'skills')]),
  ];
}

function locate(place: SkillHost, { plugin }: Source, written: string): Pick<Skill, 'file' | 'folder'> {
  const found = { folder: admitted(place, path.dirname(written)), file: admitted(place, written) };
  if (plugin && !Object.values(found).every((real) => isInside(plugin.folder, real))) {
    throw new Error('it is a link that leads out of its plugin');
  }
  return found;
}

/** Folders may group skills. A skill's own folders are not searched. */
function skillFilesIn(top: string, problems: ConfigProblem[]): string[] {
  let visited = 0;
  const visit = (folder: string, depth: number): string[] => {
    if (++visited > MAX_FOLDERS) return [];
    try {
      const names = readdirSync(folder).sort();
      const file = names.find((name) => name.toUpperCase() === 'SKILL.MD');
      const own = file === undefined ? [] : [path.join(folder, file)];
      if (depth === MAX_DEPTH || (file && depth > 0)) return own;
      const inner = names.filter((name) => name !== '.git' && name !== 'node_modules');
      const folders = inner.map((name) => path.join(folder, name)).filter((entry) => tryStat(entry)?.isDirectory());
      return [...own, ...folders.flatMap((entry) => visit(entry, file ? MAX_DEPTH : depth + 1))];
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') problems.push(problemAt(folder, undefined, messageOf(error)));
      return [];
    }
  };
  const files = tryStat(top)?.isDirectory() ? visit(top, 0) : [];
  if (visited > MAX_FOLDERS)
    problems.push(problemAt(top, undefined, `only its first ${MAX_FOLDERS} folders are searched`));
  return files;
}
