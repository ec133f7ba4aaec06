import { Conversation, withConversation } from '../conversation/conversation';
import { openHost, type Host, type HostParts } from '../host/host';
import { openLog } from '../store/conversations';
import { diskWorkspace } from '../workspace/disk';
import type { Invocation } from './command';
import { conversationOf, warnOfDamage } from './conversation';
import { cliMcpAccess } from './mcp-access';

/** Runs `action` with a host, and leaves none of its processes behind. */
export async function withHost<T>(
  { environment, options }: Pick<Invocation, 'environment' | 'options'>,
  action: (host: Host) => Promise<T>,
  parts: Pick<HostParts, 'secluded' | 'userEnvironment'> = {},
): Promise<T> {
  const mcpAccess = cliMcpAccess({ options });
  const host = openHost(environment, { workspace: diskWorkspace(environment), mcpAccess, ...parts });
  try {
    return await action(host);
  } finally {
    await host.close();
  }
}

/** Runs `action` on the conversation that the command's one operand names. A delegate's id stands for its parent. */
export function withNamedConversation<T>(
  command: string,
  invocation: Invocation,
  action: (conversation: Conversation, host: Host) => Promise<T>,
): Promise<T> {
  const named = conversationOf(command, invocation);
  const log = named.id.includes('.') ? openLog(invocation.environment, named.id.replace(/\.\d+$/, '')) : named;
  warnOfDamage(log);
  return withHost(invocation, (host) =>
    withConversation(new Conversation(host, log), (opened) => action(opened, host)),
  );
}
