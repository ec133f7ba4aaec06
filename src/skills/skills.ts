// The skills of one workspace. Folders are looked at whenever they are needed, so a change needs no reload.
import { fileStamp } from '../store/files';
import { rootOf } from '../workspace/paths';
import { discover, type FoundSkills } from './discover';
import type { SkillHost } from './places';
import { readPlugins, type Plugin } from './plugins';
import { readSkillFile, type SkillFile } from './skill-file';

export interface Skills {
  /** Never rejects. Only the files that have changed are read again. */
  scan(): Promise<FoundSkills>;
  /** The last scan, for what is asked at every step. */
  latest(): Promise<FoundSkills>;
  plugins: () => Plugin[];
  /** The files that name plugins' servers, or could. They are protected like the workspace's MCP configuration. */
  pluginFiles: () => string[];
  /** The folders outside the workspace that the sandbox must let commands read. */
  outside: () => Promise<string[]>;
}

export function openSkills(place: SkillHost): Skills {
  const files = new Map<string, { stamp: string; skill: Promise<SkillFile> }>();
  let last: Promise<FoundSkills> | undefined;

  function read(file: string): Promise<SkillFile> {
    const stamp = fileStamp(file);
    const known = files.get(file);
    if (known?.stamp === stamp) return known.skill;
    const skill = readSkillFile(file);
    files.set(file, { stamp, skill });
    return skill;
  }
  const scan = (): Promise<FoundSkills> => (last = discover(place, read));
  const latest = (): Promise<FoundSkills> => last ?? scan();
  const plugins = (): Plugin[] => readPlugins(place).plugins;

  return {
    scan,
    latest,
    plugins,
    pluginFiles: () => readPlugins(place).controls,
    async outside() {
      const bundles = [...(await latest()).skills, ...plugins()];
      return bundles.map(({ folder }) => folder).filter((folder) => !rootOf(place.roots, folder));
    },
  };
}
