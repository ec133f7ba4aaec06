import type { LanguageServers } from '../../protocol/language';
import type { Workspace } from '../../protocol/workspace';

/** `workspace` is the user's own files. The code loads with the first question. */
export function editorLanguageServers(workspace: Workspace): LanguageServers {
  // A server sees a buffer as it is, without what has changed on the disk since the user began to type in it.
  const text = async (path: string): Promise<string> =>
    workspace.unsaved().get(path) ?? (await workspace.readText(path)).text;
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
