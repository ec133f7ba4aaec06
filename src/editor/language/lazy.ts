import type { LanguageServers } from '../../protocol/language';
import type { Workspace } from '../../protocol/workspace';

/** `workspace` is the user's own files. The code loads with the first question. */
export function editorLanguageServers(workspace: Workspace): LanguageServers {
  const text = async (path: string): Promise<string> => (await workspace.readText(path)).text;
  let loaded: Promise<LanguageServers> | undefined;
  const servers = (): Promise<LanguageServers> =>
    (loaded ??= import('./servers').then(({ languageServers }) => languageServers(text)));
  return {
    text,
    diagnostics: async (...args) => (await servers()).diagnostics(...args),
    locations: async (...args) => (await servers()).locations(...args),
    hover: async (...args) => (await servers()).hover(...args),
    symbols: async (...args) => (await servers()).symbols(...args),
    rename: async (...args) => (await servers()).rename(...args),
  };
}
