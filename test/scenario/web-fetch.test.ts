// Every URL here is a loopback server of the test's own, which Belay reaches directly whatever the proxy variables say.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { createRedactor } from '../../src/policy/redactor';
import { download } from '../../src/tools/web/download';
import { permitsAfter } from '../../src/tools/web/permits';
import { serve } from '../support/commands';
import { testEnvironment } from '../support/environment';
import { pageOf, pdf } from '../support/media';
import { startModel } from '../support/model-server';
import { ALLOW, belay, call, modelFlags, scenario, undeclared } from '../support/scenario';
import { privateKey, token } from '../support/secrets';

const fetch = (url, offset) => call('web_fetch', { url, offset });
const typed = (type, body, headers) => (_, response) =>
  response.writeHead(200, { 'content-type': type, ...headers }).end(body);
const html = (body) => typed('text/html', body);
const redirect = (location) => (_, response) => response.writeHead(302, { location }).end();
const site = (routes) => serve((request, response) => routes[request.url](request, response));
const LOCAL = { 'belay.permissions.allow': [{ host: 'localhost' }] };

describe('a host rule that names a loopback address', () => {
  it('allows and denies as one for localhost does', async () => {
    const { url } = await site({ '/': typed('text/plain', 'reached') });
    const { host } = new URL(url);
    for (const [settings, result] of [
      [{ 'belay.permissions.allow': [{ host }] }, /reached/],
      [{ 'belay.permissions.allow': [{ host: '127.0.0.1:1' }, { host: '127.0.0.1.example.com' }] }, /denied|rejected/],
      [{ ...LOCAL, 'belay.permissions.deny': [{ host: '127.*' }] }, /denied/],
    ]) {
      const run = await scenario({ settings, replies: [[fetch(url)], 'Done.'] });
      await run.send('go');
      assert.match(run.model.results()[0], result);
    }
  });
});

/** What the model is told of each route, with the server's own address left out. */
async function resultsOf(routes) {
  const { url } = await site(routes);
  const run = await scenario({
    settings: LOCAL,
    replies: [Object.keys(routes).map((route) => fetch(url + route)), 'Done.'],
  });
  await run.send('go');
  return run.model.results().map((text) => text.replaceAll(url, ''));
}

describe('web_fetch', () => {
  it('gives the text of a PDF, whatever its declared type', async () => {
    const file = typed('application/octet-stream', pdf([pageOf('One'), pageOf('Two')]));
    assert.deepEqual(await resultsOf({ '/spec': file }), ['/spec\n\n[Page 1]\nOne\n[Page 2]\nTwo']);
  });

  it('asks with the whole URL, also in read-only mode, and an answer is remembered for commands too', async () => {
    const { url, port, requests } = await serve(html('<title>Guide</title><h1>Use</h1><a href="b">More</a>'));
    const answers = [{ kind: 'reject' }, { kind: 'allow', scope: 'conversation' }];
    const page = `${url}/a?q=1`;
    const run = await scenario({
      mode: 'read-only',
      answer: () => answers.shift(),
      replies: [fetch(page), fetch(page), 'Done.'],
    });
    await run.send('go');
    assert.ok(run.model.requests[0].tools.some((tool) => tool.function.name === 'web_fetch'));
    assert.match(run.model.results()[0], /^Error \(rejected\)/);
    assert.equal(run.model.results()[1], `${page}\nTitle: Guide\n\n# Use\n\n[More](${url}/b)`);
    assert.deepEqual([run.asked[0].preview.text, run.asked[0].pattern], [page, `connections to localhost:${port}`]);

    run.state.mode = 'staged';
    run.model.script.push(
      call('run_command', { command: `curl -s ${url}/b` }),
      fetch(`http://localhost:${port}/c`),
      'Done.',
    );
    await run.send('again');
    assert.deepEqual([run.asked.length, requests], [2, ['/a?q=1', '/b', '/c']]);
  });

  it('gives JSON and text as they are, in any charset and compression', async () => {
    const json = '{"id":12345678901234567890,"a":"<b>é</b>"}';
    assert.deepEqual(
      await resultsOf({
        '/json': typed('application/json', gzipSync(json), { 'content-encoding': 'gzip' }),
        '/sjis': typed('text/plain; charset="Shift_JIS"', iconv.encode('日本語', 'shift_jis')),
        '/meta': typed('text/html', brotliCompressSync(iconv.encode('<meta charset=gbk><p>中文', 'gbk')), {
          'content-encoding': 'br',
        }),
        '/bom': typed('application/octet-stream', Buffer.from('\ufeffwide', 'utf16le')),
        '/app': html('<div id=root></div><script>render()</script>'),
      }),
      [
        `/json\n\n${json}`,
        '/sjis\n\n日本語',
        '/meta\n\n中文',
        '/bom\n\nwide',
        "/app\n[There is no text. A page's scripts are not run.]",
      ],
    );
  });

  it('names the cause when there is nothing to give', async () => {
    assert.deepEqual(
      await resultsOf({
        '/gone': (_, response) => response.writeHead(404, { 'content-type': 'text/html' }).end('<h1>Moved to v2</h1>'),
        '/zip': typed('application/zip', 'PK'),
        '/bytes': typed('application/octet-stream', Buffer.alloc(9)),
        '/large': typed('text/plain', gzipSync(Buffer.alloc(11 << 20, 'a')), { 'content-encoding': 'gzip' }),
        '/damaged': typed('text/plain', 'plain', { 'content-encoding': 'gzip' }),
        '/deep': html('<span>'.repeat(50_000)),
        '/loop': redirect('/loop'),
        '/file': redirect('file:///notes.txt'),
      }),
      [
        'Error (http_error): /gone answered 404 Not Found.\n\n# Moved to v2',
        'Error (not_text): /zip is application/zip, not a page, a PDF, JSON or text.',
        'Error (not_text): /bytes is application/octet-stream, not a page, a PDF, JSON or text.',
        'Error (fetch_failed): /large could not be fetched. The answer is over 10 MB.',
        'Error (fetch_failed): /damaged could not be fetched. Its compressed content is damaged.',
        'Error (unreadable_page): /deep could not be turned into text: its elements are nested too deeply.',
        'Error (fetch_failed): /loop redirects more than 10 times.',
        'Error (invalid_url): /file redirects to a URL that is not an http or https address. It was not fetched.',
      ],
    );
  });

  it('pages through one download, with one question, and masks a secret wherever the cut falls', async () => {
    const keys = Array.from({ length: 12 }, (_, seed) => privateKey(String(seed)));
    const body = keys
      .map(({ lines }, at) => `<h2 id="s${at}">Part ${at} 🙂</h2><pre>${lines.join('\n')}</pre>`)
      .join('');
    const { url, requests } = await serve(html(`<nav>Menu</nav><main>${body.repeat(4)}</main>`));
    const run = await scenario({ answer: () => ALLOW, options: { 'context-window': '12000' } });
    const next = async (address, offset) => {
      run.model.script.push(fetch(address, offset), 'Done.');
      await run.send('more');
      return run.events('call_finished').at(-1).result.parts[0].text;
    };
    const parts = [await next(url)];
    for (let offset; (offset = /at offset (\d+)/.exec(parts.at(-1))?.[1]);) parts.push(await next(url, Number(offset)));
    assert.deepEqual([parts.length > 2, requests.length, run.asked.length], [true, 1, 1]);
    assert.deepEqual(run.events('result_digested'), []);
    assert.equal(parts.join('').match(/## Part \d+ 🙂/g).length, 48);
    assert.match(parts.at(-2), /The main content ends here/);
    assert.match(parts.at(-1), /\n\nMenu\n/);
    assert.ok(keys.every((key) => key.body.every((line) => !JSON.stringify(run.log.events).includes(line))));
    assert.match(await next(url, 1e6), /^Error \(out_of_range\)/);
    assert.match(await next(`${url}/#s7`), /^\S+\n\n## Part 7 /);
    assert.equal(requests.length, 2);
  });

  it('judges each host that a redirect leads to', async () => {
    const other = await serve(typed('text/plain', 'there'));
    const first = await site({ '/a': redirect('/b'), '/b': redirect(`${other.url}/c`) });
    const answers = [ALLOW, { kind: 'reject', reason: 'Not there.' }, ALLOW, ALLOW];
    const replies = [fetch(`${first.url}/a`), fetch(`${first.url}/a`), 'Done.'];
    const run = await scenario({ replies, answer: () => answers.shift() });
    await run.send('go');
    assert.deepEqual(run.model.results(), [
      `Error (denied): ${first.url}/b redirects to ${other.url}/c, and no connection was made to it. Not there.`,
      `${other.url}/c\n\nthere`,
    ]);
    assert.deepEqual([run.asked[1].preview.text, other.requests], [`${other.url}/c`, ['/c']]);
  });

  it('sends no secret, whether the model or a redirect put it in the URL', async () => {
    const key = token(['gh', 'p_'], 36);
    const { url, requests } = await serve(redirect(`/next?q=${key}`));
    const run = await scenario({
      settings: LOCAL,
      replies: [fetch(`${url}/?q=${btoa(key)}`), fetch(`${url}/a`), 'Done.'],
    });
    await run.send('go');
    assert.deepEqual(
      run.events('call_finished').map(({ result }) => result.error),
      ['secret_in_url', 'secret_in_url'],
    );
    assert.deepEqual(requests, ['/a']);
  });

  it("takes other hosts' arguments", async () => {
    const { url } = await serve(typed('text/plain', 'one two'));
    const replies = [call('web_fetch', { url, prompt: 'What is second?', start_index: 4 }), 'Done.'];
    const run = await scenario({ settings: LOCAL, replies });
    await run.send('go');
    assert.match(run.model.results()[0], /\n\ntwo\n\[The text was fetched anew.* Characters 4-7 of 7/);
  });

  it('logs the addresses behind a name only when one of them is private or denied', async () => {
    // This tool only has the addresses judged. It looks nothing up, and connects nowhere.
    const url = new URL('https://docs.test');
    const judge = {
      ...{ id: 'judge', description: '', schema: { type: 'object' }, sideEffect: 'read', source: { kind: 'builtin' } },
      prepare: async ({ address }) => ({
        title: 'Judge',
        effects: [],
        run: ({ escalate }) =>
          permitsAfter(url, escalate)
            .addresses(url, [address])
            .then(() => ({ parts: [] })),
      }),
    };
    const run = await scenario({
      tools: [judge],
      settings: { 'belay.permissions.deny': [{ host: '203.0.113.9' }] },
      replies: [...['203.0.113.7', '203.0.113.9', '10.0.0.5'].map((address) => call('judge', { address })), 'Done.'],
      answer: () => ALLOW,
    });
    await run.send('go');
    assert.deepEqual(
      run
        .events('call_decided')
        .flatMap(({ effects, decision }) => effects.map(({ host }) => [host, decision.verdict])),
      [
        ['203.0.113.9', 'deny'],
        ['10.0.0.5', 'ask'],
      ],
    );
    assert.deepEqual(
      run.events('call_finished').map(({ result }) => result.error),
      [undefined, 'denied', undefined],
    );
  });

  it('closes the connection on Stop', async () => {
    const stop = new AbortController();
    let closed;
    const { url } = await serve((_, response) => {
      closed = once(response, 'close');
      response.write('a start', () => stop.abort());
    });
    const run = await scenario({ settings: LOCAL, replies: [fetch(url)] });
    await run.send('go', stop.signal);
    await closed;
    assert.equal(run.events('call_finished')[0].result.error, 'interrupted');
  });

  it("gives up on an answer that does not end, but does not count the user's time", async () => {
    const endless = await serve((_, response) => response.write('a start'));
    const first = await serve(redirect(endless.url));
    const needs = { redactor: createRedactor(testEnvironment()), signal: new AbortController().signal, seconds: 1 };
    const escalate = () => sleep(1100).then(() => ALLOW);
    await assert.rejects(download(new URL(first.url), { ...needs, escalate }), { code: 'timeout' });
    assert.deepEqual(endless.requests, ['/']);
  });

  it("asks under a delegate's name, and is absent from an untrusted workspace", async () => {
    const { url, requests } = await serve(typed('text/plain', 'here'));
    const replies = [undeclared('delegate', { task: 'look', tools: ['web_fetch'] }), fetch(url), 'Seen.', 'Done.'];
    const run = await scenario({ replies, answer: () => ALLOW });
    await run.send('go');
    assert.deepEqual([run.asked.map(({ asker }) => asker), requests], [['Delegate 1'], ['/']]);

    const untrusted = await scenario({ trusted: false, settings: LOCAL, replies: [undeclared(fetch(url)), 'Done.'] });
    await untrusted.send('go');
    assert.ok(!untrusted.model.requests[0].tools.some((tool) => tool.function.name === 'web_fetch'));
    assert.match(untrusted.model.results()[0], /not trusted/);
    assert.equal(requests.length, 1);
  });

  it('reaches on the command line only the hosts that a rule allows, and the audit has each URL', async () => {
    const [other, proxy] = [await serve(html('no')), await serve(html('no'))];
    const allowed = await site({ '/a?q=1': html('<b>yes</b>'), '/away': redirect(`${other.url}/b?q=2`) });
    const environment = testEnvironment({
      settings: { 'belay.permissions.allow': [{ host: `localhost:${allowed.port}` }] },
    });
    const model = await startModel([
      fetch(`${allowed.url}/a?q=1`),
      fetch(`${allowed.url}/away`),
      fetch(other.url),
      'Done.',
    ]);
    const env = { http_proxy: proxy.url, no_proxy: 'unused' };
    await belay(environment, ['run', ...modelFlags(model), '--allow', '*', 'go'], { env }).finally(() => model.close());
    const [page, ...refused] = model.results();
    assert.match(page, /\*\*yes\*\*$/);
    assert.deepEqual(
      [refused.map((text) => text.includes('nobody is there to ask')), other.requests, proxy.requests],
      [[true, true], [], []],
    );
    const { stdout } = await belay(environment, ['audit', 'last', '--json']);
    for (const url of [`${allowed.url}/a?q=1`, `${other.url}/b?q=2`])
      assert.ok(stdout.includes(`Fetch ${url}`), stdout);
  });
});
