import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { zoneOf } from '../../../src/net/addresses';
import { netFetch } from '../../../src/net/fetch';
import { send } from '../../../src/net/http';
import { serve } from '../../support/commands';

describe('a request whose addresses are judged', () => {
  const get = async (port, admit) =>
    (await send(new URL(`http://localhost:${port}/`), { method: 'GET', headers: {}, admit })).text();

  it('connects only once they are admitted', async () => {
    const { server, port } = await serve((_, response) => response.end('here'));
    const order = [];
    server.on('connection', () => order.push('connection'));
    await assert.rejects(
      get(port, () => Promise.reject(new Error('Not there.'))),
      /Not there/,
    );
    assert.equal(await get(port, async (addresses) => order.push(...new Set(addresses.map(zoneOf)))), 'here');
    assert.deepEqual(order, ['loopback', 'connection']);
  });

  it('does not take up an idle connection, whose address nobody judged', async () => {
    const { port, requests } = await serve((_, response) => response.end('here'));
    await get(port);
    await setImmediate();
    await assert.rejects(
      get(port, () => Promise.reject(new Error('Not there.'))),
      /Not there/,
    );
    assert.equal(requests.length, 1);
  });
});

describe('a request on a kept connection that then breaks', () => {
  it('is sent again only if that can do no harm', async () => {
    const used = new WeakSet();
    const { port, requests } = await serve(({ socket }, response) =>
      used.has(socket) ? socket.destroy() : (used.add(socket), response.end('here')),
    );
    const ask = async (init) => {
      await setImmediate();
      return (await netFetch(`http://127.0.0.1:${port}/`, init)).text();
    };
    assert.deepEqual([await ask(), await ask(), requests.length], ['here', 'here', 3]);
    await assert.rejects(ask({ method: 'POST', body: 'an MCP call' }), /fetch failed/);
    assert.equal(requests.length, 4);
  });
});
