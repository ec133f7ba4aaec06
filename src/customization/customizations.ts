// All that users have written for agents, for one workspace.
import { rootOf } from '../workspace/paths';
import type { LoaderHost } from './bounds';
import { listHooks } from './hooks/find';
import { joinListings, type Listing } from './listing';
import { Loader } from './loader';
import { readPlugins, type Plugin } from './plugins';
import { discover, listSkills, type FoundSkills } from './skills/discover';

export interface Skills {
  /** Never rejects. */
  scan(): Promise<FoundSkills>;
  /** The last scan, for what is asked at every step. */
  latest(): Promise<FoundSkills>;
}

export interface Customizations {
  loader: Loader;
  skills: Skills;
  plugins: () => Plugin[];
  /** The files that name plugins' servers, or could. They are protected like the workspace's MCP configuration. */
  pluginFiles: () => string[];
  /** The folders outside the workspace that the sandbox must let commands read. */
  outside: () => Promise<string[]>;
  /** What there is now, and each fault. Never rejects. */
  list(): Promise<Listing>;
}

/** Cheap: nothing is read until it is asked for. */
export function openCustomizations(host: LoaderHost): Customizations {
  const loader = new Loader(host);
  let last: Promise<FoundSkills> | undefined;
  const skills: Skills = { scan: () => (last = discover(loader)), latest: () => last ?? skills.scan() };
  const plugins = (): Plugin[] => readPlugins(host).plugins;

  return {
    loader,
    skills,
    plugins,
    pluginFiles: () => readPlugins(host).controls,
    async outside() {
      const bundles = [...(await skills.latest()).skills, ...plugins()];
      return bundles.map(({ folder }) => folder).filter((folder) => !rootOf(host.roots, folder));
    },
    list: async () => joinListings([listSkills(await skills.scan()), listHooks(loader)]),
  };
}
