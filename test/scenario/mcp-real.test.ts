import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { textOf } from '../../src/common/messages';
import { testEnvironment } from '../support/environment';
import { REPOSITORY, tempFolder } from '../support/folders';
import { gitServer, hostServers, mcpJson, referenceServer, remoteEverything } from '../support/mcp';
import { ALLOW, call, scenario, undeclared } from '../support/scenario';
import { until } from '../support/wait';

const TRUST = { 'trust-workspace': true };

describe('real MCP servers', () => {
  const transports = {
    stdio: async () => referenceServer('everything', 'stdio'),
    'Streamable HTTP': async () => ({ url: (await remoteEverything('streamableHttp')).url }),
    'legacy SSE': async () => ({ type: 'sse', url: (await remoteEverything('sse')).url }),
  };
  for (const [transport, entry] of Object.entries(transports)) {
    it(`uses the tools, forms, roots, resources and prompts of server-everything over ${transport}`, async () => {
      const { mcp, run, shown, ids, folder, server } = hostServers({ servers: { all: await entry() } });
      assert.equal((await run('mcp__all__get-sum', { a: 2, b: 40 })).text, 'The sum of 2 and 40 is 42.');
      await assert.rejects(run('mcp__all__get-sum', { a: 'two' }), /required property 'b'; a: must be number/);

      const { parts } = await run('mcp__all__get-tiny-image');
      assert.equal(parts.find(({ type }) => type === 'image').mediaType, 'image/png');
      const weather = await run('mcp__all__get-structured-content', { location: 'Chicago' });
      assert.equal(typeof JSON.parse(weather.text).temperature, 'number');
      assert.match((await run('mcp__all__get-resource-links', { count: 1 })).text, /Resource link: demo:/);
      await run('mcp__all__trigger-long-running-operation', { duration: 0.2, steps: 2 });
      assert.equal(shown[0], '1/2\n');

      await until(() => ids().includes('mcp__all__get-roots-list'));
      assert.ok((await run('mcp__all__get-roots-list')).text.includes(`file://${folder}`));
      const escalate = async () => ({ ...ALLOW, values: { name: 'Ada' } });
      assert.match((await run('mcp__all__trigger-elicitation-request', {}, { escalate })).text, /Name: Ada/);
      assert.match(mcp.catalogue(server('all')).problems.join(), /simulate-research-query.*only as an MCP task/);

      const [resources, prompts] = mcp.sources;
      const { name } = await until(async () => (await resources.list())[0]);
      assert.match(textOf(await resources.expand(name, '')), /^Resource demo:\S+\n# /);
      await until(async () => (await prompts.list()).length);
      assert.match(textOf(await prompts.expand('all:args-prompt', '"New York" state=NY')), /New York, NY/);
      await assert.rejects(prompts.expand('all:args-prompt', ''), /needs "city". It takes: <city> \[state\]/);
    });
  }

  for (const transport of ['sse', 'streamableHttp']) {
    it(`finds out that a bare URL is ${transport}, and reconnects when that server comes back`, async () => {
      const remote = await remoteEverything(transport);
      const { run, shown, server } = hostServers({ servers: { all: { url: remote.url } } });
      const long = run('mcp__all__trigger-long-running-operation', { duration: 40, steps: 400 });
      await until(() => shown.length);
      await remote.stop();
      assert.equal((await long).error, 'server_lost');
      await remoteEverything(transport, remote.port);
      await until(() => server('all').state === 'running');
      assert.equal((await run('mcp__all__echo', { message: 'again' })).text, 'Echo: again');
    });
  }

  it('runs server-filesystem, server-memory and mcp-server-git side by side in one turn', async function () {
    this.timeout(300_000);
    const environment = testEnvironment({ files: { 'note.txt': 'hello\n' } });
    const folder = environment.roots[0].path;
    execFileSync('git', ['init', '--quiet', folder]);
    const memory = { ...referenceServer('memory'), env: { MEMORY_FILE_PATH: path.join(tempFolder(), 'graph.jsonl') } };
    const servers = { files: referenceServer('filesystem', '${workspaceFolder}'), memory, git: gitServer(folder) };
    fs.writeFileSync(path.join(folder, '.mcp.json'), mcpJson(servers)['.mcp.json']);
    const entities = [{ name: 'Belay', entityType: 'project', observations: ['hosts MCP'] }];
    const { send, model, asked, read, host } = await scenario({
      environment,
      options: TRUST,
      answer: () => ALLOW,
      replies: [
        call('find_tools', { query: 'status of the git working tree' }),
        [
          undeclared('mcp__files__read_text_file', { path: 'note.txt' }),
          undeclared('mcp__files__write_file', { path: 'new.txt', content: 'made' }),
          undeclared('mcp__memory__create_entities', { entities }),
          undeclared('mcp__memory__search_nodes', { query: 'Belay' }),
          call('mcp__git__git_status', { repo_path: folder }),
        ],
        'Done.',
      ],
    });
    await host.mcp.settled();
    assert.deepEqual(await send('Look around.'), { kind: 'completed' });

    const sent = model.requests.map(({ tools }) => tools.map((tool) => tool.function.name));
    assert.ok(!sent[0].some((name) => name.startsWith('mcp__')));
    assert.ok(sent[1].includes('mcp__git__git_status'));
    const [, note, , , found, status] = model.results();
    assert.equal(note, 'hello\n');
    assert.equal(read('new.txt'), 'made');
    assert.deepEqual(JSON.parse(found).entities, entities);
    assert.match(status, /new\.txt/);
    assert.deepEqual(
      asked.map(({ title }) => title),
      ['files: write_file', 'memory: create_entities'],
    );
  });

  it('runs the example server from a copy of the sample project', async () => {
    const environment = testEnvironment({ files: { '.env': 'KEY=1', 'extra.txt': 'one\r\nA Needle\r\n' } });
    fs.cpSync(path.join(REPOSITORY, 'media/sample'), environment.roots[0].path, { recursive: true });
    const { run, mcp } = hostServers({ environment });
    assert.equal((await run('mcp__project__search_project_text', { query: 'a needle' })).text, 'extra.txt:2: A Needle');
    assert.equal((await run('mcp__project__read_project_file', { path: 'extra.txt' })).text, 'one\r\nA Needle\r\n');
    for (const name of ['.env', path.join(environment.home, 'settings.json'), 'missing']) {
      assert.match((await run('mcp__project__read_project_file', { path: name })).text, /not a file of the project/);
    }
    assert.deepEqual(
      mcp.tools().map(({ sideEffect }) => sideEffect),
      ['read', 'read'],
    );
  });
});
