// Gives the sandbox's own loopback a proxy port, and a stand-in for each server on the machine's loopback.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type net from 'node:net';
import { oneAtATime } from '../../common/async';
import { spawnTree, type Launch } from '../process-tree';
import type { Proxy } from './proxy';

export interface Bridge {
  /** Brings the stand-ins up to date, and returns the proxy's port. */
  update(): Promise<number>;
  close(): Promise<void>;
}

/** How /proc/net writes the addresses that a connection to `localhost` reaches. */
const LOOPBACKS: Record<string, string[] | undefined> = {
  '0100007F': ['127.0.0.1'],
  '00000000': ['127.0.0.1'],
  '0000000000000000FFFF00000100007F': ['127.0.0.1'],
  '00000000000000000000000001000000': ['::1'],
  '00000000000000000000000000000000': ['127.0.0.1', '::1'],
};

/** `worker` starts bridge.worker in the sandbox's network. */
export function openBridge(worker: Launch, proxy: Proxy): Bridge {
  const tree = spawnTree(worker, ['ignore', 'ignore', 'ignore', 'ipc']);
  const lost = new AbortController();
  tree.child.on('error', () => lost.abort()).on('exit', () => lost.abort());
  const standIns = new Map<string, net.Server>();
  let entrance: net.Server | undefined;
  const inTurn = oneAtATime();

  async function listen(host: string, port: number): Promise<net.Server | undefined> {
    tree.child.send({ host, port });
    const [, server] = (await once(tree.child, 'message', { signal: lost.signal })) as [string, net.Server?];
    return server?.on('error', () => undefined);
  }

  async function update(): Promise<number> {
    const wanted = await hostServers();
    for (const [key, server] of standIns) if (!wanted.has(key) && standIns.delete(key)) server.close();
    for (const [key, { host, port }] of wanted) {
      // A port that a sandboxed server already has stays that server's.
      const server = standIns.has(key) ? undefined : await listen(host, port);
      if (server)
        standIns.set(
          key,
          server.on('connection', (socket) => proxy.relay(socket, host, port)),
        );
    }
    entrance ??= (await listen('127.0.0.1', 0))?.on('connection', (socket) => proxy.accept(socket));
    if (!entrance) throw new Error('its proxy could not open a port');
    return (entrance.address() as net.AddressInfo).port;
  }

  return {
    update: () => inTurn(update),
    async close() {
      for (const server of [entrance, ...standIns.values()]) server?.close();
      proxy.close();
      await tree.end(0);
    },
  };
}

async function hostServers(): Promise<Map<string, { host: string; port: number }>> {
  const tables = await Promise.all(
    ['tcp', 'tcp6'].map((name) => readFile(`/proc/net/${name}`, 'latin1').catch(() => '')),
  );
  const listening = [...tables.join('').matchAll(/^ *\d+: (\w+):(\w+) \w+:\w+ 0A /gm)];
  return new Map(
    listening.flatMap(([, address = '', port = '']) =>
      (LOOPBACKS[address] ?? []).map((host) => [`${host} ${port}`, { host, port: parseInt(port, 16) }] as const),
    ),
  );
}
