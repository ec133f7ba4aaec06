import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { searchTools } from '../../src/policy/tool-search';
import { tempFolder } from '../support/folders';
import { gitServer, hostServers, MCP_FIXTURES, referenceServer, stub, toolNamed } from '../support/mcp';

const VERBS = 'get list create update delete search archive export assign validate'.split(' ');
const NOUNS = 'issue project user team invoice order ticket report build release alert metric document comment label';

describe('find_tools', () => {
  it('has the right tool in its top five for at least 95% of the queries, among 200 tools', async function () {
    this.timeout(300_000);
    const repository = tempFolder();
    execFileSync('git', ['init', '--quiet', repository]);
    const others = NOUNS.split(' ').flatMap((noun) =>
      VERBS.map((verb) => toolNamed(`${verb}_${noun}`, {}, { description: `${verb} ${noun} records in the tracker.` })),
    );
    const { mcp } = hostServers({
      servers: {
        files: referenceServer('filesystem', repository),
        memory: referenceServer('memory'),
        everything: referenceServer('everything', 'stdio'),
        git: gitServer(repository),
        tracker: stub({ tools: others }).entry,
      },
    });
    await mcp.settled();
    assert.deepEqual(mcp.notices(), []);

    const lines = fs.readFileSync(path.join(MCP_FIXTURES, 'queries.tsv'), 'utf8').trim().split(/\r?\n/).slice(1);
    const missed = lines.filter((line) => {
      const [server, tool, query] = line.split('\t');
      return !searchTools(mcp.tools(), query, 5).some(({ id }) => id === `mcp__${server}__${tool}`);
    });
    console.log(`      ${lines.length - missed.length} of ${lines.length} queries, ${mcp.tools().length} tools`);
    assert.ok(lines.length >= 50 && missed.length <= 0.05 * lines.length, missed.join('\n'));
    assert.deepEqual(
      searchTools(mcp.tools(), 'browser screenshot', 5).map(({ id }) => id),
      [],
    );
  });
});
