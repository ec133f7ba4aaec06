// A remote MCP server that wants a token, and the OAuth service that issues it, each on its own loopback port.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';

async function listen(handle) {
  const seen = [];
  const server = http.createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const url = new URL(request.url, origin);
    seen.push({ path: url.pathname, headers: request.headers, body });
    const [status, json, headers] = handle(url, body, request) ?? [404];
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(json));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  return { origin, seen, close: () => (server.closeAllConnections(), server.close()) };
}

/** Its tool `get_caller` answers with the Authorization header. Change `state` to expire, revoke, forget or redirect. */
export async function protectedServer() {
  const state = {
    valid: new Set(),
    refresh: undefined,
    issued: 0,
    challenge: '',
    session: 1,
    redirect: false,
    deny: false,
  };
  const service = await listen(({ pathname, searchParams }, body) => {
    const { origin } = service;
    if (pathname === '/.well-known/oauth-authorization-server') {
      const endpoints = ['authorization', 'token', 'registration'].map((name) => [
        `${name}_endpoint`,
        `${origin}/${name}`,
      ]);
      return [200, { issuer: origin, response_types_supported: ['code'], ...Object.fromEntries(endpoints) }];
    }
    if (pathname === '/registration') return [201, { ...JSON.parse(body), client_id: 'registered' }];
    if (pathname === '/authorization') {
      state.challenge = searchParams.get('code_challenge');
      const answer = `${state.deny ? 'error=access_denied' : 'code=granted'}&state=${searchParams.get('state')}`;
      return [302, {}, { location: `${searchParams.get('redirect_uri')}?${answer}` }];
    }
    if (pathname !== '/token') return undefined;
    const form = new URLSearchParams(body);
    const proof = createHash('sha256')
      .update(form.get('code_verifier') ?? '')
      .digest('base64url');
    if (proof !== state.challenge && form.get('refresh_token') !== state.refresh)
      return [400, { error: 'invalid_grant' }];
    const token = `issued-access-${++state.issued}`;
    state.valid.add(token);
    state.refresh = `issued-refresh-${state.issued}`;
    return [200, { access_token: token, refresh_token: state.refresh, token_type: 'Bearer' }];
  });
  const server = await listen(({ pathname }, body, { method: verb, headers }) => {
    const { origin } = server;
    if (pathname === '/metadata') return [200, { resource: `${origin}/mcp`, authorization_servers: [service.origin] }];
    if (state.redirect) return [307, {}, { location: `${service.origin}/elsewhere` }];
    if (!state.valid.has(headers.authorization?.replace('Bearer ', ''))) {
      return [401, {}, { 'www-authenticate': `Bearer resource_metadata="${origin}/metadata"` }];
    }
    if (verb !== 'POST') return [405];
    const { id, method } = JSON.parse(body);
    if (method !== 'initialize' && headers['mcp-session-id'] !== String(state.session)) return [404];
    if (id === undefined) return [202];
    const result = {
      initialize: {
        protocolVersion: '2025-06-18',
        capabilities: { tools: {} },
        serverInfo: { name: 'protected', version: '1' },
      },
      'tools/list': { tools: [{ name: 'get_caller', inputSchema: { type: 'object' } }] },
      'tools/call': { content: [{ type: 'text', text: `Called with ${headers.authorization}` }] },
    }[method];
    return [200, { jsonrpc: '2.0', id, result: result ?? {} }, { 'mcp-session-id': state.session }];
  });
  return { url: `${server.origin}/mcp`, state, server, service, close: () => (server.close(), service.close()) };
}
