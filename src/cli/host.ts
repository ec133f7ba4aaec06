import { openHost, type Host } from '../host/host';
import { diskWorkspace } from '../workspace/disk';
import type { Invocation } from './command';
import { cliMcpAccess } from './mcp-access';

/** Runs `action` with a host, and leaves none of its processes behind. */
export async function withHost<T>(invocation: Invocation, action: (host: Host) => Promise<T>): Promise<T> {
  const { environment } = invocation;
  const host = openHost(environment, { workspace: diskWorkspace(environment), mcpAccess: cliMcpAccess(invocation) });
  try {
    return await action(host);
  } finally {
    await host.close();
  }
}
