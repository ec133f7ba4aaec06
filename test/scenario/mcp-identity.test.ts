import assert from 'node:assert/strict';
import { cliMcpAccess } from '../../src/cli/mcp-access';
import { afterTest, hostServers } from '../support/mcp';
import { protectedServer } from '../support/protected-server';

const CALLER = 'mcp__r__get_caller';
const { signal } = new AbortController();

async function remote(entry = {}, more = {}) {
  const far = await protectedServer();
  const opened = [];
  const browser = { reach: async (url) => url, open: async (url) => void opened.push(await (await fetch(url)).text()) };
  const access = { secrets: cliMcpAccess({ options: {} }).secrets, browser, ...more };
  const hosted = hostServers({ servers: { r: { url: far.url, ...entry } }, access });
  afterTest(far.close);
  await hosted.mcp.settled();
  return { ...far, ...hosted, seen: far.server.seen, r: hosted.server('r'), opened, access };
}

describe('the identity of a call to a remote MCP server', () => {
  it('is a sign-in that the user starts, which is kept, and whose token the model never sees', async () => {
    const { r, run, opened, service, seen, environment, access } = await remote();
    assert.deepEqual([r.state, opened, service.seen], ['needs-sign-in', [], []]);
    await r.signIn(signal);
    assert.equal((await run(CALLER)).text, 'Called with Bearer [masked credential]');
    assert.equal(seen.at(-1).headers.authorization, 'Bearer issued-access-1');

    assert.equal((await hostServers({ environment, access }).run(CALLER)).error, undefined);
    assert.deepEqual(opened, ['Signed in. You can close this page.']);
    await r.signOut();
    assert.equal(r.state, 'needs-sign-in');
  });

  it('is refreshed once for calls that fail together, and asks for a sign-in once that is revoked', async () => {
    const { r, run, state, opened } = await remote();
    await r.signIn(signal);
    state.valid.clear();
    const results = await Promise.all([run(CALLER), run(CALLER), run(CALLER)]);
    assert.deepEqual([results.filter(({ error }) => error), state.issued], [[], 2]);

    state.valid.clear();
    state.refresh = 'revoked';
    assert.equal((await run(CALLER)).error, 'sign_in_needed');
    assert.equal(opened.length, 1);
    await r.signIn(signal);
    assert.equal((await run(CALLER)).error, undefined);
  });

  it('opens a stored sign-in of format 1', async () => {
    const stored =
      '{"version":1,"redirect":"http://127.0.0.1:1/callback","tokens":{"access_token":"kept-token","token_type":"Bearer"}}';
    const { r, state } = await remote({}, { secrets: { get: async () => stored } });
    state.valid.add('kept-token');
    await r.restart();
    assert.equal(r.state, 'running');
  });

  it('reports a sign-in that the user refuses or cancels', async () => {
    const { r, state, access } = await remote();
    state.deny = true;
    await assert.rejects(r.signIn(signal), /The sign-in was refused: access_denied/);
    const stop = new AbortController();
    access.browser.open = async () => stop.abort();
    await assert.rejects(r.signIn(stop.signal), /cancelled/);
    assert.equal(r.state, 'needs-sign-in');
  });

  it('goes to that server only: not to its sign-in service, and not after a redirect', async () => {
    const { r, run, state, service, seen } = await remote({ headers: { 'X-Team': 'private-header' } });
    await r.signIn(signal);
    assert.equal(seen.at(-1).headers['x-team'], 'private-header');
    state.redirect = true;
    assert.match((await run(CALLER)).text, /HTTP 307/);
    assert.doesNotMatch(JSON.stringify(service.seen), /private-header|issued-access|elsewhere/);
  });

  it("can be one of the editor's accounts, which is never prompted for unasked", async () => {
    const requests = [];
    let token;
    const account = async (...request) => (requests.push(request), request[2] ? (token = 'account-token') : token);
    const { r, run, state, seen } = await remote({ authProvider: { id: 'github', scopes: ['repo'] } }, { account });
    assert.deepEqual([r.state, requests, seen], ['needs-sign-in', [['github', ['repo'], false]], []]);
    state.valid.add('account-token');
    await r.signIn(signal);
    assert.equal((await run(CALLER)).error, undefined);
  });

  it('starts a new session when the server has forgotten the old one', async () => {
    const { r, run, state } = await remote({ headers: { Authorization: 'Bearer own-token' } });
    assert.match(r.detail, /HTTP 401/);
    state.valid.add('own-token');
    await r.restart();
    state.session++;
    assert.equal((await run(CALLER)).text, 'Called with Bearer [masked credential]');
  });
});
