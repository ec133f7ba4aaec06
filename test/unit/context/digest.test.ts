import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { digest } from '../../../src/context/digest/digest';
import { counterFor } from '../../../src/context/tokens';
import { Format } from '../../../src/protocol/results';
import { ASSETS } from '../../support/folders';
import { sourceFile } from '../../support/simulation';

const counter = counterFor(ASSETS);
const shorten = (text, format, tokens = 500, terms = []) => digest(text, format, terms, { tokens, counter }).text;
const lines = (count, line) => Array.from({ length: count }, (_, n) => line(n)).join('\n');

/** Each fixture is a runner's real output for 80 passing tests, a failed assertion and a crash. */
const LOGS = {
  jest: [
    '● cart › applies the discount',
    '-   "total": 90',
    'cart.test.js:4:103',
    'at lookup (cart.cjs:1:153)',
    '2 failed, 80 passed',
  ],
  vitest: [
    'cart > applies the discount',
    'to deeply equal { total: 90',
    'cart.test.mjs:4:103',
    'lookup cart.cjs:1:51',
    '2 failed | 80 passed',
  ],
  mocha: ['applies the discount:', '-   total: 90', 'cart.test.js:4:45', 'at lookup (cart.cjs:1:51)', '2 failing'],
  'node-spec': ['✖ applies the discount', '-   total: 90', 'cart.test.js:4:45', 'cart.cjs:1:51', 'fail 2'],
  'node-tap': ['not ok 41 - applies the discount', '-   total: 90', 'cart.test.js:4:45', 'cart.cjs:1:51', '# fail 2'],
  pytest: [
    'test_applies_the_discount',
    'E       assert 100 == 90',
    'test_cart.py:12',
    'test_cart.py:3: KeyError',
    '2 failed, 80 passed',
  ],
  go: [
    '--- FAIL: TestAppliesTheDiscount',
    'cart_test.go:5: total = 100, want 90',
    'nil pointer',
    'cart_test.go:3',
    'FAIL\tshop',
  ],
  cargo: ['tests::applies_the_discount', 'right: 90', 'src/lib.rs:3:37', 'shop::tests::lookup', '80 passed; 2 failed'],
  tsc: ['cart.ts(1,14): error TS2322', "Types of property 'price' are incompatible", 'cart.ts(3,22)'],
  'tsc-pretty': ['cart.ts:1:14 - error TS2322', "Types of property 'price' are incompatible", 'Found 62 errors'],
};

describe('a digest', () => {
  for (const [runner, wanted] of Object.entries(LOGS)) {
    it(`of ${runner} keeps the failing test, the assertion, the place and the top of the stack`, () => {
      const log = fs.readFileSync(path.join(import.meta.dirname, `fixtures/logs/${runner}.txt`), 'utf8');
      for (const variant of [log, log.replaceAll('\n', '\r\n'), log.replace(/^.+$/gm, '\x1b[31m$&\x1b[0m')]) {
        const text = shorten(variant, 'log');
        for (const words of wanted) assert.ok(text.includes(words), `${words}\n${text}`);
        assert.doesNotMatch(text, /adds.item.(?:number )?\d|AddsItem\/|loading fixture [1-9]/);
      }
    });
  }

  it('of a log with hundreds of failures explains the first ones before it names the others', () => {
    const account = (n) =>
      `  ${n + 1}) case ${n}:\n     AssertionError: ${n} is not 90\n      at cart.test.js:${n}:1\n`;
    const log = [lines(400, (n) => `    ${n + 1}) case ${n}\nloading`), '  400 failing', lines(400, account)].join(
      '\n',
    );
    assert.match(shorten(log, 'log'), /400 failing[^]*AssertionError: 0 is not 90[^]*AssertionError: 2 is not 90/);
  });

  it('of source keeps its signatures before its comments and most words of the request', () => {
    const body = (n) =>
      lines(12, (line) => `# Note ${line} on the rounding of order ${n}.\n        rate${line} = ${n}`);
    const signatures = [
      '    def total(self, order):',
      '    async def pay(\n        self,\n        card: Card,\n    ) -> Receipt:',
      '  private async refund(\n    id: string,\n  ): Promise<void> {',
      'const vat = (price) => {',
      'static int round_up(int cents)\n{',
      '    pub const fn limit() -> u32 {',
    ];
    const source = signatures.map((signature, n) => `${signature}\n${body(n)}\n        save(order)`).join('\n');
    const text = shorten(source, 'document', 160, ['rate2', 'rate3', 'rate4']);
    for (const signature of signatures) assert.ok(text.includes(signature.replace('\n{', '')), `${signature}\n${text}`);
    assert.match(text, /rate2 = 0/);
    assert.doesNotMatch(text, /save/);
  });

  it('of prose without headings keeps its start, and the lines with words of the request', () => {
    const prose = lines(900, (n) => (n === 600 ? 'Refunds take a week.' : `Sentence ${n}.`));
    assert.match(shorten(prose, 'document', 300, ['refunds']), /^Sentence 0\.[^]*Sentence 30\.[^]*Refunds take a week/);
  });

  it('of a search keeps a match of every file', () => {
    const matches = `${lines(500, (n) => `src/big.js:${n}:    use(rate${n})`)}\nsrc/small.js:7:const rate = 1`;
    assert.match(shorten(matches, 'matches'), /^src\/big.js:0:use\(rate0\)\n[^]*\nsrc\/small.js:7:const rate = 1$/);
  });

  it('of a table keeps its columns, its row count and a sample', () => {
    for (const separator of [',', ';', '\t', ' | ']) {
      const table = lines(5001, (n) => (n ? [n, `"Doe, ${n}"`, n * 3] : ['id', 'name', 'total']).join(separator));
      assert.match(
        shorten(table, 'table'),
        /^A table of 3 columns and 5000 rows after the first:\nid.+name.+total\n1[^]*\n5000/,
      );
    }
  });

  it('of JSON keeps its shape, its row count and a sample', () => {
    const rows = Array.from({ length: 3000 }, (_, id) => ({ id, tags: ['a', 'b'], owner: null }));
    const row = '{id: number, tags: [2 × string], owner: null}';
    const text = shorten(`${JSON.stringify({ next: 'p2', rows }, null, 2)}\nExit code 0.`);
    assert.ok(
      text.startsWith(
        `Exit code 0.\nJSON of the shape {next: string, rows: [3000 × ${row}]}\nSample: {"next":"p2","rows":[{"id":0,`,
      ),
      text,
    );
    assert.ok(shorten(rows.map((item) => JSON.stringify(item)).join('\n')).includes(`[3000 × ${row}]`));
  });

  it('of other output keeps its ends and the errors between', () => {
    const text = shorten(
      lines(9000, (n) => (n === 4000 ? 'fatal: 磁盘已满' : `copied ${n}`)),
      'log',
    );
    assert.match(text, /^copied 0\n[^]*\nfatal: 磁盘已满\n[^]*copied 8999$/);
  });

  it('is within its budget and well-formed, whatever the text', () => {
    const unit = fc.oneof(
      fc.constantFrom(
        '😀',
        '订单',
        '\n',
        ' ',
        '[',
        '{"a":',
        'a,b,c\n',
        'Tests: 1 failed\n',
        ' ● x\n',
        sourceFile(1, 4),
      ),
      fc.string(),
    );
    const texts = fc
      .array(fc.tuple(unit, fc.nat(700)), { maxLength: 4 })
      .map((runs) => runs.map(([piece, times]) => piece.repeat(times)).join(''));
    const formats = fc.constantFrom(undefined, ...Format.options);
    const property = fc.property(texts, formats, fc.integer({ min: 40, max: 900 }), (text, about, tokens) => {
      const short = shorten(text, about, tokens, ['step1_0']);
      assert.ok(counter.text(short) <= tokens && short.isWellFormed(), `${counter.text(short)} of ${tokens}`);
    });
    fc.assert(property, { seed: 3, numRuns: 150 });
  });
});
