// Runs in the sandbox's network. Given an address, it opens that port and hands the listening socket to the host.
// Given a listener and a connection from the machine's loopback, it joins the two.
import { once } from 'node:events';
import net from 'node:net';
import { pipeline } from 'node:stream';
import type { Listener } from '../sockets';

process.on('message', (message: Listener | { host: string; port: number }, visitor?: net.Socket) => {
  if ('host' in message) {
    const server = net.createServer();
    server.on('error', () => process.send?.('taken'));
    server.listen(message, () => process.send?.('open', server, {}, () => server.close()));
  } else if (visitor) void join(visitor, message);
});

async function join(visitor: net.Socket, { hosts, port }: Listener): Promise<void> {
  visitor.on('error', () => undefined).setNoDelay().allowHalfOpen = true;
  for (const host of hosts) {
    const server = net.connect({ host, port, allowHalfOpen: true, noDelay: true });
    if (!(await once(server, 'connect').catch(() => false))) continue;
    pipeline(visitor, server, visitor, () => {
      visitor.destroy();
      server.destroy();
    });
    return;
  }
  visitor.destroy();
}
