// The only way out of the sandbox: an HTTP proxy, and relays to the machine's loopback. Each connection passes the gate.
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { pipeline, type Duplex } from 'node:stream';
import { messageOf } from '../../common/errors';
import { proxyFor } from '../../common/proxy';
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
const loopback = blockList(['127.0.0.0/8', '0.0.0.0/8', '::/127']);
const linkLocal = blockList(['169.254.0.0/16', 'fe80::/10']);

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
    const addresses = await lookup(name, { all: true });
    // A public name can point at this machine or at a cloud's metadata service. That is asked for what it is.
    for (const { address } of addresses)
      if (within(loopback, address) || within(linkLocal, address)) await admit(client, address, port);
    const socket = track(
      net.connect({ host: name, port, autoSelectFamily: true, lookup: (_, __, done) => done(null, addresses) }),
    );
    await once(socket, 'connect');
    return socket;
  }

  async function tunnel(client: net.Socket, target: string): Promise<Duplex> {
    const { name, port } = endpoint(new URL(`https://${target}`));
    await admit(client, name, port);
    const upstream = upstreamFor(variables, new URL(`https://${target}`));
    if (!upstream) return dial(client, name, port);
    const request = viaUpstream(upstream, 'CONNECT', `${bracketed(name)}:${port}`, {}).end();
    const [response, socket, head] = (await once(request, 'connect')) as [http.IncomingMessage, Duplex, Buffer];
    track(socket).unshift(head);
    if (response.statusCode === 200) return socket;
    socket.destroy();
    throw new Error(`The proxy ${upstream.host} answered ${response.statusCode ?? 0}.`);
  }

  async function forward(request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const url = new URL(request.url ?? '');
    if (url.protocol !== 'http:') throw new Error('Only http: addresses are forwarded; others need CONNECT.');
    const { name, port } = endpoint(url);
    await admit(request.socket, name, port);
    const { method = 'GET' } = request;
    const own = Object.entries(request.headers).filter(([header]) => !header.startsWith('proxy-'));
    const headers = { ...Object.fromEntries(own), host: url.host, connection: 'close' };
    const upstream = upstreamFor(variables, url);
    const socket = upstream ? undefined : await dial(request.socket, name, port);
    const onward = upstream
      ? viaUpstream(upstream, method, url.href, headers)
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

/** What the user grants: a web host by its name, and anything else with its port. */
function hostLabel(name: string, port: number): string {
  if (name === 'localhost' || within(loopback, name)) return `localhost:${port}`;
  return port === 80 || port === 443 ? bracketed(name) : `${bracketed(name)}:${port}`;
}

function endpoint(url: URL): { name: string; port: number } {
  const name = url.hostname.replace(/^\[|[\].]$/g, '');
  return { name, port: Number(url.port || (url.protocol === 'https:' ? 443 : 80)) };
}

function bracketed(name: string): string {
  return net.isIPv6(name) ? `[${name}]` : name;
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
  const { name } = endpoint(url);
  const address = name === 'localhost' || within(loopback, name) ? '' : proxyFor(url, variables);
  return /^https?:/i.test(address) ? new URL(address) : undefined;
}

function viaUpstream(proxy: URL, method: string, path: string, headers: http.OutgoingHttpHeaders): http.ClientRequest {
  const { name, port } = endpoint(proxy);
  const user = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString('base64');
  const login = proxy.username ? { 'proxy-authorization': `Basic ${user}` } : {};
  const client = proxy.protocol === 'https:' ? https : http;
  // An agent of its own, since the editor sends requests without one through its proxy settings.
  const agent = new client.Agent();
  return client.request({ host: name, port, method, path, headers: { host: path, ...headers, ...login }, agent });
}

function blockList(subnets: string[]): net.BlockList {
  const list = new net.BlockList();
  for (const [address = '', bits] of subnets.map((subnet) => subnet.split('/'))) {
    list.addSubnet(address, Number(bits), net.isIPv6(address) ? 'ipv6' : 'ipv4');
  }
  return list;
}

function within(list: net.BlockList, address: string): boolean {
  return net.isIP(address) > 0 && list.check(address, net.isIPv6(address) ? 'ipv6' : 'ipv4');
}
