// What the user has decided about this workspace's servers. Kept in Belay's home, where a repository cannot write.
import path from 'node:path';
import * as z from 'zod';
import type { Environment } from '../protocol/environment';
import { fileStamp, stateFile } from '../store/files';
import { workspaceHome } from '../store/home';

const ServerChoices = z.object({
  server: z.string(),
  /** The fingerprint of the plan that the user allowed. */
  consent: z.string().optional(),
  off: z.boolean().optional(),
  toolsOff: z.array(z.string()).default([]),
  /** Each tool's definition when it was last allowed to run. */
  definitions: z.array(z.object({ tool: z.string(), text: z.string() })).default([]),
});
export type ServerChoices = z.infer<typeof ServerChoices>;

/** Both throw a `StorageError` for a file that cannot be read, which is never replaced. */
export interface ChoiceStore {
  readonly file: string;
  of(server: string): ServerChoices;
  update(server: string, change: (choices: ServerChoices) => Partial<ServerChoices>): void;
}

export function openChoices(place: Pick<Environment, 'home' | 'roots'>): ChoiceStore {
  const file = path.join(workspaceHome(place), 'mcp.json');
  const stored = stateFile(file, 1, z.array(ServerChoices));
  let cache: { stamp: string; all: ServerChoices[] } | undefined;
  const all = (): ServerChoices[] => {
    const stamp = fileStamp(file);
    if (cache?.stamp !== stamp) cache = { stamp, all: stored.read() ?? [] };
    return cache.all;
  };
  const of = (server: string): ServerChoices =>
    all().find((choices) => choices.server === server) ?? { server, toolsOff: [], definitions: [] };
  return {
    file,
    of,
    update(server, change) {
      const earlier = of(server);
      stored.write([...all().filter((choices) => choices.server !== server), { ...earlier, ...change(earlier) }]);
      cache = undefined;
    },
  };
}
