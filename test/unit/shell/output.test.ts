import assert from 'node:assert/strict';
import fs from 'node:fs';
import fc from 'fast-check';
import { createRedactor } from '../../../src/policy/redactor';
import { excerpt, settledEnd } from '../../../src/shell/excerpt';
import { HEAD_BYTES, JobOutput, TAIL_BYTES } from '../../../src/shell/output';
import { commands } from '../../support/commands';
import { testEnvironment } from '../../support/environment';
import { tempFolder } from '../../support/folders';

const BODY = 'Zq8Xw3Kd7Rm2Vb9Tn4Lc6Hy1Jf5Gs0PaUeWi';
const TOKEN = ['ghp', BODY].join('_');
const PEM =
  ['-----BEGIN', 'PRIVATE KEY-----\n'].join(' ') +
  `${BODY}${BODY.slice(0, 28)}\n`.repeat(3) +
  '-----END PRIVATE KEY-----';
const leaks = (text) => [...BODY.slice(3)].some((_, at) => text.includes(BODY.slice(at, at + 4)));

function outputOf(...chunks) {
  const output = new JobOutput(tempFolder());
  for (const chunk of chunks) output.append(Buffer.from(chunk));
  return output;
}

describe('kept output', () => {
  const redactor = createRedactor({ ...testEnvironment(), workspace: { unsaved: () => new Map() } });

  it('gives back the bytes that were written, however they arrived', () => {
    const source = Buffer.alloc(6 * TAIL_BYTES, Buffer.from(Array.from({ length: 251 }, (_, byte) => byte)));
    const size = fc.oneof(fc.nat(100), fc.nat(TAIL_BYTES + 1000), fc.constant(TAIL_BYTES));
    const property = fc.property(fc.array(size, { maxLength: 5 }), fc.nat(), (sizes, pick) => {
      const output = outputOf();
      for (const each of sizes) output.append(source.subarray(output.total, output.total + each));
      const from = pick % (output.total + 1);
      assert.ok(output.read(from, output.total).equals(source.subarray(from, output.total)));
      output.close();
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });

  it('keeps the end when the disk takes nothing', () => {
    const output = new JobOutput(`${tempFolder({ file: '' })}/file/below`);
    output.append(Buffer.alloc(TAIL_BYTES + 5, 'x'));
    assert.deepEqual([output.gap, output.read(5, 7).toString()], [{ from: 0, to: 5 }, 'xx']);
  });

  for (const [name, secret] of Object.entries({
    token: TOKEN,
    'coloured token': `${TOKEN.slice(0, 9)}\x1b[31m${TOKEN.slice(9)}`,
    'private key': PEM,
  })) {
    it(`lets no part of a ${name} through, wherever it is cut`, () => {
      const output = outputOf(`before ${secret} after`);
      for (let cut = 0; cut <= output.total; cut++) {
        const both = excerpt(output, 0, cut, redactor).text + excerpt(output, cut, output.total, redactor).text;
        assert.ok(!leaks(both), `cut at ${cut}: ${both}`);
        assert.match(both, /^before .* after$/s);
      }
    });
  }

  it('holds back the last word of a running command, which may be half a secret', () => {
    assert.equal(settledEnd(outputOf(`key ${TOKEN.slice(0, 20)}`)), 4);
  });

  it('can be paged through without a byte lost or repeated', async () => {
    const { run, use } = commands();
    const { text, job } = await run("seq -f 'é %g' 9000");
    assert.match(text, /^é 1\n[^]*\n\[Bytes \d+ to \d+ of 70893 are left out.*\]\né \d+\n[^]*é 9000\nExit code 0.$/);
    let all = '';
    for (let offset = 0; offset < 70893;) {
      const [, body, to] = /^([^]*)\[Bytes \d+ to (\d+)/.exec((await use('read_output', { job, offset })).text);
      all += body;
      offset = Number(to);
    }
    assert.equal(all, Array.from({ length: 9000 }, (_, line) => `é ${line + 1}\n`).join(''));
  });

  it('masks secrets at the cuts of one endless line, and refuses a command with the placeholder', async () => {
    const { run, use } = commands({ files: { log: `${TOKEN} `.repeat(1500) } });
    const { text, job, redactions } = await run('cat log');
    assert.ok(!leaks(text) && !leaks((await use('read_output', { job, offset: 4010 })).text));
    assert.ok(Object.values(redactions)[0] > 300);
    await assert.rejects(run(`echo ${redactor.redact(TOKEN).text}`), { code: 'secret_placeholder' });
  });

  it('of a test run keeps a failure from the middle, masked, even where the middle is not stored', async () => {
    const failure = `not ok 1500 - pays\n  error: 'bad key ${TOKEN}'\n  location: 'pay.test.js:7:1'\n`;
    const { run } = commands({ files: { failure } });
    const passes = (bytes) => `yes 'ok 1 - ${'adds an item '.repeat(30)}' | head -n ${Math.ceil(bytes / 398)}`;
    const command = `${passes(HEAD_BYTES + 1e5)}; cat failure; ${passes(2 * TAIL_BYTES)}; echo '# fail 1'`;
    const { text, redactions } = await run(command, { risk: 'build' });
    assert.match(text, /left out, except.*\nnot ok 1500 - pays\n.*bad key \[REDACTED.*\n.*pay\.test\.js:7:1'\n…\nok 1/);
    assert.ok(!leaks(text) && text.length < 17_000);
    assert.deepEqual(Object.values(redactions), [1]);
  });

  it("of a job keeps a go test's message, however long before its verdict", async () => {
    const each = (line) => Array.from({ length: 3000 }, (_, n) => line(n, n === 1500)).join('');
    const log =
      each((n, fails) => `=== RUN   TestCart/case_${n}\n    cart_test.go:9: ${fails ? 'want 90' : 'loaded'}\n`) +
      each((n, fails) => `    --- ${fails ? 'FAIL' : 'PASS'}: TestCart/case_${n} (0.00s)\n`);
    const { run, use, folder } = commands({ files: { log } });
    const first = await run('echo start; until [ -e go ]; do sleep 0.05; done; cat log', {
      risk: 'build',
      background: true,
    });
    fs.writeFileSync(`${folder}/go`, '');
    const { text, format } = await use('read_output', { job: first.job, wait_s: 50 });
    assert.equal(format, 'log');
    assert.match(text, /\n=== RUN +TestCart\/case_1500\n.*want 90\n +--- FAIL: TestCart\/case_1500/);
  });

  it('of 600 MB without a newline stays small, in memory and on disk, and keeps its end', async () => {
    const { run, use, shown, environment } = commands();
    await run('true');
    const before = process.memoryUsage.rss();
    const { text, job } = await run('cat /dev/zero | head -c 600000000; echo THE END');
    assert.ok(process.memoryUsage.rss() - before < 100e6);
    assert.match(text, /of 600000008 are left out.*\nTHE END\nExit code 0.$/);
    assert.ok(shown.every((piece) => piece.length < 9000));
    assert.match((await use('read_output', { job, offset: HEAD_BYTES })).text, /^\[Bytes \d+ to \d+ were not kept/);
    assert.deepEqual(
      fs.readdirSync(environment.home, { recursive: true }).filter((name) => name.includes('output')),
      [],
    );
  });
});
