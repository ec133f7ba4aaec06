import assert from 'node:assert/strict';
import fc from 'fast-check';
import { resultParts } from '../../../src/mcp/content';
import { readDefinition } from '../../../src/mcp/definitions';
import { fieldFilter } from '../../../src/mcp/fields';
import { toolAlias, toolPrefix } from '../../../src/mcp/names';
import { assessRisk } from '../../../src/mcp/risk';
import { violations } from '../../../src/mcp/validation';

describe('the names of MCP tools', () => {
  it('keeps a safe name, and tells apart those that would become one', () => {
    assert.equal(toolAlias('github', 'a_b'), 'mcp__github__a_b');
    assert.equal(toolAlias('github', 'a.b'), 'mcp__github__a_b_2e7336');
    assert.equal(toolAlias('My Server', 'x'), 'mcp__My_Server__x');
    assert.notEqual(toolAlias('s', `${'x'.repeat(89)}a`), toolAlias('s', `${'x'.repeat(89)}b`));
    assert.notEqual(toolPrefix('数据'), toolPrefix('文件'));
    assert.ok(!toolAlias('a__b', 'c').startsWith(toolPrefix('a')));
  });

  it('are safe for every provider, whatever the server calls them', () => {
    const name = fc.oneof(
      fc.string({ minLength: 1, maxLength: 120, size: 'max' }),
      fc.string({ unit: 'binary', minLength: 1 }),
    );
    const holds = (server, a, b) =>
      /^mcp__[\w-]{1,59}$/.test(toolAlias(server, a)) && (a === b || toolAlias(server, a) !== toolAlias(server, b));
    fc.assert(fc.property(name, name, name, holds), { seed: 1, numRuns: 500 });
  });
});

describe('the risk of an MCP tool', () => {
  const risk = (name, { properties, annotations = {}, ...rules } = {}) =>
    assessRisk({ name, schema: { properties }, annotations }, { trust: 'standard', risk: [], leastRisk: [], ...rules })
      .risk;

  it('follows its name, and is write when the name says nothing', () => {
    const expected = {
      read: 'read_project_file search_project_text listIssues git_log git_diff get_commit get_workflow_run slack_list_channels',
      write:
        'create_issue git_commit get_or_create find_and_replace mark_as_read log_event query fetch frobnicate set_status commit_status',
      exec: 'run_tests execute_sql browser_evaluate get_and_run',
    };
    for (const [level, names] of Object.entries(expected)) {
      for (const name of names.split(' ')) assert.equal(risk(name), level, name);
    }
  });

  it('rises with a parameter that carries code or an address, at any depth', () => {
    assert.equal(risk('get_output', { properties: { job: { anyOf: [{ properties: { command: {} } }] } } }), 'exec');
    assert.equal(risk('get_page', { properties: { pageUrl: {} } }), 'write');
  });

  it("is lowered by the server's word only when the user trusts it, and raised by it always", () => {
    const annotations = { readOnlyHint: true };
    assert.equal(risk('delete_all', { annotations }), 'write');
    assert.equal(risk('frobnicate', { annotations, trust: 'trusted' }), 'read');
    assert.equal(risk('get_thing', { annotations, trust: 'untrusted' }), 'write');
    assert.equal(risk('get_thing', { annotations: { readOnlyHint: false } }), 'write');
  });

  it("is set by the user's policy, and only raised by a workspace's", () => {
    assert.equal(risk('db.query', { risk: [['*query', 'read']] }), 'read');
    assert.equal(risk('query', { leastRisk: [['*', 'read']] }), 'write');
    assert.equal(risk('query', { risk: [['*', 'read']], leastRisk: [['query', 'exec']] }), 'exec');
  });
});

describe("a server's schema", () => {
  const check = (schema, value, more) =>
    violations({ type: 'object', properties: { a: schema }, ...more }, { a: value });

  it('is checked in each dialect, whether or not it names it', () => {
    assert.match(check({ prefixItems: [{ type: 'string' }] }, [1]), /a.0: must be string/);
    assert.match(check({ items: [{ type: 'string' }] }, [1]), /a.0: must be string/);
    const draft4 = { $schema: 'http://json-schema.org/draft-04/schema#', id: 'x' };
    assert.match(check({ minimum: 1, exclusiveMinimum: true, required: true }, 1, draft4), /must be > 1/);
    assert.match(check({ $ref: '#/$defs/e' }, 'c', { $defs: { e: { enum: ['b'] } } }), /\["b"\]/);
    assert.equal(check({ type: ['string', 'null'], format: 'own', 'x-own': 1, pattern: '(?P<n>.)' }, 'x'), undefined);
  });

  it('cannot hold the host with a pattern that backtracks for ever', () => {
    assert.throws(() => check({ pattern: '^(a+)+$' }, `${'a'.repeat(60)}!`), /takes too long/);
  });

  it('is refused when it is too deep, and is the same in any order of keys', () => {
    const deep = JSON.parse(`${'{"items":'.repeat(5000)}{}${'}'.repeat(5000)}`);
    assert.match(readDefinition({ name: 'a', inputSchema: deep }).problem, /nests over 48 levels/);
    const text = (properties) => JSON.stringify(readDefinition({ name: 'a', inputSchema: { properties } }));
    assert.equal(text({ a: {}, b: {} }), text({ b: {}, a: {} }));
  });
});

describe('field rules', () => {
  const filter = (text, redactions = {}) =>
    fieldFilter({ mask: ['email', 'owner.phone', '*_number'], drop: ['ssn'] }, redactions)(text);

  it('mask and drop at any depth, count what they did, and keep long numbers whole', () => {
    const redactions = {};
    const rows = '[{"id":12345678901234567890,"eMail":["a"],"ssn":1,"phone":2,"owner":[{"phone":3}],"cardNumber":4}]';
    assert.equal(
      filter(rows, redactions),
      '[{"id":12345678901234567890,"eMail":"[masked]","phone":2,"owner":[{"phone":"[masked]"}],"cardNumber":"[masked]"}]',
    );
    assert.deepEqual(redactions, { 'mask:email': 1, 'drop:ssn': 1, 'mask:owner.phone': 1, 'mask:*_number': 1 });
  });

  it('reach JSON inside prose, inside strings and cut short, and lines of `name: value`', () => {
    for (const text of [
      'Found [1]: {"email": "PRIVATE"} and more',
      '{"email":"PRIVATE"}\n{"ssn":"PRIVATE"}',
      JSON.stringify({ body: JSON.stringify({ email: 'PRIVATE' }) }),
      '{"name": "A", "ssn": "PRIVATE", "na',
      "[{'email': 'PRIVATE'}]",
      'Name: A\r\n**Email**: PRIVATE\r\nCard number = PRIVATE',
      'email: ["PRIVATE"]',
      '[broken {\n "email": [\n  "PRIVATE"\n ]\n}',
      'email:\n  - PRIVATE\nname: A',
    ]) {
      assert.doesNotMatch(filter(text), /PRIVATE/, text);
    }
    assert.equal(filter('email:\n  - x\nname: A'), 'email: [masked]\nname: A');
  });

  it('leave other text as it is', () => {
    const text = '{\n  "name": "an email address"\n}\n';
    assert.equal(filter(text), text);
  });
});

describe("a server's result", () => {
  const texts = (result) => resultParts(result).map(({ text }) => text);
  const block = (text) => ({ type: 'text', text });

  it('carries structured content once', () => {
    assert.deepEqual(texts({ content: [block('{ "n": 1 }')], structuredContent: { n: 1 } }), ['{ "n": 1 }']);
    assert.deepEqual(texts({ content: [block('Found.')], structuredContent: { n: 1 } }), ['Found.', '{"n":1}']);
    assert.deepEqual(texts({ structuredContent: {} }), ['{}']);
  });

  it('says what it leaves out', () => {
    const content = [
      { type: 'audio', mimeType: 'audio/wav', data: 'AAAA' },
      { type: 'image', data: '<' },
      7,
      block('ok'),
    ];
    assert.deepEqual(texts({ content }), [
      '[Left out: audio/wav, 3 bytes]',
      '[Left out: malformed binary data]',
      '[Left out: a malformed block]',
      'ok',
    ]);
    assert.deepEqual(texts({ content: [] }), ['The result is empty.']);
  });
});
