import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import { auditTrail } from '../../src/store/audit';
import { openLog } from '../../src/store/conversations';
import { Log } from '../../src/store/log';
import { mcpJson, stub, toolNamed } from '../support/mcp';
import { ALLOW, belay, call, scenario, undeclared } from '../support/scenario';

describe('the audit trail', () => {
  it('accounts for each call, local or MCP, run or refused', async () => {
    const { send, environment } = await scenario({
      files: mcpJson({ s: stub({ tools: [toolNamed('create_user')] }).entry }),
      settings: { 'belay.mcpPolicy': { s: { mask: ['email'] } } },
      options: { 'trust-workspace': true },
      answer: ({ title }) => (title.startsWith('s:') ? ALLOW : { kind: 'reject', reason: 'Not now' }),
      replies: [
        ['The user is missing.', undeclared('mcp__s__create_user', { email: 'a' })],
        [
          call('run_command', { command: 'ls' }),
          call('write_file', { path: 'a', content: '' }),
          undeclared('gone\u001b[2J'),
        ],
        'Done.',
      ],
    });
    await send('Go.');
    const { chain, entries } = JSON.parse((await belay(environment, ['audit', 'last', '--json'])).stdout);
    const [{ time, ms, model, decisions, ...created }, listed, written, unknown] = entries;
    assert.deepEqual(created, {
      callId: created.callId,
      turn: 1,
      step: 1,
      tool: 'mcp__s__create_user',
      title: 's: create_user',
      exposure: 'Permitted in review mode.',
      rationale: 'The user is missing.',
      arguments: '{"email":"a"}',
      approvals: [{ title: 's: create_user', answer: 'allowed once', by: os.userInfo().username }],
      sandbox: 'none',
      redactions: { 'mask:email': 1 },
      outcome: 'ok',
    });
    assert.ok(Date.parse(time) > 0 && ms >= 0 && model.endsWith('/scripted'));
    assert.deepEqual([decisions[0].verdict, decisions[0].rule], ['ask', 'mode']);
    assert.deepEqual([listed.sandbox, listed.exitCode, listed.approvals], ['read-only', 0, []]);
    assert.deepEqual([written.outcome, written.approvals[0].answer], ['rejected', 'rejected ("Not now")']);
    assert.deepEqual([unknown.outcome, chain.intact], ['unknown_tool', true]);

    const { stdout, status } = await belay(environment, ['audit']);
    assert.match(stdout, /Model said {2}The user is missing\.[^]*4 calls\. Hash chain intact\. Head: [0-9a-f]{64}\n$/);
    assert.deepEqual([status, stdout.includes('\u001b')], [0, false]);
  });

  it("names a delegate's conversation, which has a trail of its own", async () => {
    const { send, log, environment } = await scenario({
      files: { 'a.txt': 'x' },
      replies: [
        undeclared('delegate', { task: 'Read a.txt.', tools: ['read_file'] }),
        call('read_file', { path: 'a.txt' }),
        'It is x.',
        'Done.',
      ],
    });
    await send('Go.');
    const [{ delegate }] = auditTrail(log).entries;
    const [{ tool, outcome }] = auditTrail(openLog(environment, delegate)).entries;
    assert.deepEqual([delegate, tool, outcome], [`${log.id}.1`, 'read_file', 'ok']);
  });

  it('shows a record that was changed, removed or moved, and tells a crash from those', async () => {
    const { send, log, environment } = await scenario({
      files: { 'a.txt': 'x' },
      replies: [call('read_file', { path: 'a.txt' }), 'Done.'],
    });
    await send('Go.');
    const { head } = auditTrail(log).chain;
    const lines = fs.readFileSync(log.file, 'utf8').split('\n');
    const chainOf = (changed) => {
      fs.writeFileSync(log.file, changed.join('\n'));
      return auditTrail(new Log(log.folder)).chain;
    };
    assert.deepEqual(chainOf(lines.with(-1, '{"hash":"12\n')), {
      intact: true,
      head,
      damage: [{ line: lines.length, kind: 'torn' }],
    });
    const cutAtBrace = `${lines[1].slice(0, -1)}\n`;
    assert.equal(chainOf(lines.with(-1, cutAtBrace)).head, head);
    assert.notEqual(chainOf(lines.toSpliced(-2, 1)).head, head);
    assert.equal(chainOf(lines.toSpliced(4, 1)).intact, false);
    assert.equal(chainOf(lines.with(4, lines[5]).with(5, lines[4])).intact, false);
    assert.equal(chainOf(lines.map((line) => line.replace('a.txt', 'b.txt'))).intact, false);
    const { status, stdout } = await belay(environment, ['audit']);
    assert.deepEqual([status, /Hash chain BROKEN \(line \d+ is altered/.test(stdout)], [1, true]);
  });
});
