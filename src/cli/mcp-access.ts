import type { Input, McpAccess } from '../mcp/access';
import type { Invocation } from './command';

/** Inputs come from the environment, and tokens last for one run: the command line stores no secret. */
export function cliMcpAccess({ options }: Pick<Invocation, 'options'>): McpAccess {
  const secrets = new Map<string, string>();
  return {
    consent: options['trust-workspace'] ? 'given' : 'withheld',
    input: (input) => Promise.resolve(process.env[variableOf(input)] ?? input.default),
    remedy: (missing) =>
      missing === 'sign-in'
        ? 'The command line has no sign-in: give the entry an Authorization header.'
        : `Set ${variableOf(missing)}.`,
    secrets: {
      get: (key) => Promise.resolve(secrets.get(key)),
      store: (key, value) => Promise.resolve(void secrets.set(key, value)),
      delete: (key) => Promise.resolve(void secrets.delete(key)),
    },
  };
}

function variableOf({ id }: Input): string {
  return `BELAY_INPUT_${id.toUpperCase().replace(/[^A-Z0-9]/g, '_')}`;
}
