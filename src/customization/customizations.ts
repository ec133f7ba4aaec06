// All that users have written for agents, for one workspace.
import type { OpenInstructions } from '../protocol/instructions';
import { rootOf } from '../workspace/paths';
import { findAgents, listAgents, type Agent } from './agents/agents';
import type { LoaderHost } from './bounds';
import { listHooks } from './hooks/find';
import { findCommands, listCommands } from './commands';
import { instructionReader, listInstructions } from './instructions/instructions';
import { joinListings, type Listing } from './listing';
import { Loader } from './loader';
import { followRules, type ClaudeRules } from './permissions/rules';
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
  instructions: OpenInstructions;
  commands: () => ReturnType<typeof findCommands>;
  agents: () => Promise<Agent[]>;
  rules: () => ClaudeRules;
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
  const rules = followRules(loader);
  const permitted = <T extends { name: string; forModel: boolean }>(kind: 'agent' | 'skill', item: T): T =>
    rules().withheld.some((rule) => rule.kind === kind && rule.name === item.name)
      ? { ...item, forModel: false }
      : item;
  const scan = async (): Promise<FoundSkills> => {
    const found = await discover(loader);
    return { ...found, skills: found.skills.map((skill) => permitted('skill', skill)) };
  };
  const skills: Skills = { scan: () => (last = scan()), latest: () => last ?? skills.scan() };
  const plugins = (): Plugin[] => readPlugins(host).plugins;

  return {
    loader,
    skills,
    rules,
    plugins,
    instructions: (read, isFile) => instructionReader(loader, read, isFile),
    commands: () => findCommands(loader),
    agents: async () => (await findAgents(loader)).items.map((agent) => permitted('agent', agent)),
    pluginFiles: () => readPlugins(host).controls,
    async outside() {
      const bundles = [...(await skills.latest()).skills, ...plugins()];
      return bundles.map(({ folder }) => folder).filter((folder) => !rootOf(host.roots, folder));
    },
    list: async () =>
      joinListings([
        await listInstructions(loader),
        listCommands(await findCommands(loader)),
        listAgents(await findAgents(loader)),
        listSkills(await skills.scan()),
        rules(),
        listHooks(loader),
      ]),
  };
}
