// The only way out of the sandbox: an HTTP proxy, and relays to the machine's loopback. Each connection passes the gate.
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { pipeline, type Duplex } from 'node:stream';
import { messageOf } from '../../common/errors';
import { bracketed, endpointOf, hostLabel, zoneOf } from '../../net/addresses';
import { admitting } from '../../net/lookup';
import { askProxy, proxyFor } from '../../net/proxies';
import type { Variables } from '../variables';
import type { Gate } from './gate';

export interface Proxy {
  accept(socket: net.Socket): void;
  /** Connects `socket` to a server on the machine's own loopback. */
  relay(socket: net.Socket, address: string, port: number): void;
  /** Ends every connection. */
  close(): void;
}

class Denied extends Error {}

const SILENT_CLIENT_MS = 500;

/** `variables` name the user's own proxy, if they have one. */
export function createProxy(gate: Gate, variables: Variables): Proxy {
  const sockets = new Set<Duplex>();
  const track = <T extends Duplex>(socket: T): T => {
    sockets.add(socket);
    return socket.on('error', () => socket.destroy()).on('close', () => sockets.delete(socket));
  };
  const admit = async (client: net.Socket, name: string, port: number): Promise<void> => {
    const host = hostLabel(name, port);
    if (!(await gate.admit(host, client.remotePort)))
      throw new Denied(`Belay's sandbox refused the connection to ${host}.`);
  };

  /** The name is granted before it is looked up, since a look-up is itself a message to the outside. */
  async function dial(client: net.Socket, name: string, port: number): Promise<net.Socket> {
    // A public name can point at this machine or at a cloud's metadata service. That is asked for what it is.
    const checked = admitting(async (addresses) => {
      for (const address of addresses)
        if (['loopback', 'link-local'].includes(zoneOf(address))) await admit(client, address, port);
    });
    const socket = track(net.connect({ host: name, port, ...checked }));
    await once(socket, 'connect');
    return socket;
  }

  async function tunnel(client: net.Socket, target: string): Promise<Duplex> {
    const { name, port } = endpointOf(new URL(`https://${target}`));
    await admit(client, name, port);
    const upstream = upstreamFor(variables, new URL(`https://${target}`));
    if (!upstream) return dial(client, name, port);
    const request = askProxy(upstream, 'CONNECT', `${bracketed(name)}:${port}`, {}).end();
    const [response, socket, head] = (await once(request, 'connect')) as [http.IncomingMessage, Duplex, Buffer];
    track(socket).unshift(head);
    if (response.statusCode === 200) return socket;
    socket.destroy();
    throw new Error(`The proxy ${upstream.host} answered ${response.statusCode ?? 0}.`);
  }

  async function forward(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const url = new URL(request.url ?? '');
    if (url.protocol !== 'http:') throw new Error('Only http: addresses are forwarded; others need CONNECT.');
    const { name, port } = endpointOf(url);
    await admit(request.socket, name, port);
    const { method = 'GET' } = request;
    const own = Object.entries(request.headers).filter(([header]) => !header.startsWith('proxy-'));
    const headers = { ...Object.fromEntries(own), host: url.host, connection: 'close' };
    const upstream = upstreamFor(variables, url);
    const socket = upstream ? undefined : await dial(request.socket, name, port);
    const onward = upstream
      ? askProxy(upstream, method, url.href, headers)
      : http.request({ method, path: url.pathname + url.search, headers, createConnection: () => socket });
    response.on('close', () => onward.destroy());
    request.pipe(onward.on('error', () => undefined));
    const [answer] = (await once(onward, 'response')) as [http.IncomingMessage];
    pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.rawHeaders), () => undefined);
  }

  const statusOf = (error: unknown): number => (error instanceof Denied ? 403 : 502);
  const server = http.createServer({ requestTimeout: 0 }, (request, response) => {
    forward(request, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else response.writeHead(statusOf(error), { connection: 'close' }).end(`${messageOf(error)}\n`);
    });
  });
  server.on('connect', (request: http.IncomingMessage, socket: Duplex, head: Buffer) => {
    tunnel(request.socket, request.url ?? '').then(
      (onward) => {
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        onward.write(head);
        join(socket, onward);
      },
      (error: unknown) => socket.end(`HTTP/1.1 ${statusOf(error)} Not connected\r\n\r\n${messageOf(error)}\n`),
    );
  });

  return {
    accept: (socket) => void server.emit('connection', track(socket)),
    relay(socket, address, port) {
      track(socket).allowHalfOpen = true;
      admit(socket, address, port).then(
        () => join(socket, track(net.connect({ host: address, port, allowHalfOpen: true }))),
        () => reset(socket),
      );
    },
    close: () => sockets.forEach((socket) => socket.destroy()),
  };
}

/** Lets the client speak first: Node's `fetch` misses a close that comes before its request, and exits with 0. */
function reset(socket: net.Socket): void {
  const now = (): void => {
    if (!socket.destroyed) socket.resetAndDestroy();
  };
  socket.once('data', now).setTimeout(SILENT_CLIENT_MS, now);
}

function join(a: Duplex, b: Duplex): void {
  pipeline(a, b, a, () => {
    a.destroy();
    b.destroy();
  });
}

function upstreamFor(variables: Variables, url: URL): URL | undefined {
  const address = proxyFor(url, variables);
  return /^https?:/i.test(address) ? new URL(address) : undefined;
}
