// URLs here are only checked and decided on. None is looked up or fetched.
import assert from 'node:assert/strict';
import { judgeEffect } from '../../../src/policy/judge-effect';
import { strictest } from '../../../src/policy/judgement';
import { createRedactor } from '../../../src/policy/redactor';
import { intentOf, permitsAfter } from '../../../src/tools/web/permits';
import { checkedUrl } from '../../../src/tools/web/url';
import { testEnvironment } from '../../support/environment';
import { generated, token } from '../../support/secrets';

describe('the URL of a fetch', () => {
  const password = `${generated('password', 14)}/ &é`;
  const key = token(['gh', 'p_'], 36);
  let redactor;
  beforeEach(async () => {
    redactor = createRedactor(testEnvironment({ files: { '.env': `DB_PASSWORD="${password}"\n` } }));
    await redactor.refresh();
  });

  it('is taken as people write it', () => {
    const commit = '0c4b19d7a1e25f3b8c9d0e1f2a3b4c5d6e7f8a9b';
    for (const [given, href = given] of [
      [' docs.test/a b ', 'https://docs.test/a%20b'],
      ['localhost:3000/x', 'http://localhost:3000/x'],
      [`https://git.test/org/repo/blob/${commit}/src/auth/token.ts?plain=1#L10`],
      ['https://docs.test/search?q=password+reset&key=sort&page_token=2&bad=%zz'],
    ]) {
      assert.equal(checkedUrl(given, redactor).href, href);
    }
  });

  it('is refused unless it is a web address of a sensible length', () => {
    const long = `https://docs.test/${'a'.repeat(4000)}`;
    for (const given of ['', 'file:///a', '/a/b', './a', 'data:text/html,a', 'https://', 'https://me@docs.test', long])
      assert.throws(() => checkedUrl(given, redactor), { code: 'invalid_url' }, given);
  });

  it('is refused when it holds a secret, however that is encoded', () => {
    const percent = (text) => Buffer.from(text).toString('hex').replace(/../g, '%$&');
    const encodings = [
      encodeURIComponent,
      (text) => new URLSearchParams({ a: text }).toString(),
      percent,
      (text) => encodeURIComponent(percent(text)),
      (text) => Buffer.from(text).toString('hex'),
      (text) => Buffer.from(text).toString('base64url'),
      (text) => encodeURIComponent(Buffer.from(JSON.stringify({ a: text })).toString('base64')),
    ];
    for (const secret of [password, key, redactor.redact(key).text]) {
      for (const encode of encodings) {
        for (const start of ['https://docs.test/a/', 'https://docs.test/?q=', 'https://docs.test/#'])
          assert.throws(() => checkedUrl(start + encode(secret), redactor), { code: 'secret_in_url' }, encode(secret));
      }
    }
    assert.throws(() => checkedUrl(`https://${key}.docs.test/`, redactor), { code: 'secret_in_url' });
  });
});

describe('the decision on a fetch', () => {
  function decide({ effects }, { mode = 'review', granted = [], ...lists } = {}) {
    const rules = ['deny', 'ask', 'allow'].flatMap((verdict) =>
      (lists[verdict] ?? []).map((pattern) => ({ verdict, subject: 'host', pattern })),
    );
    const situation = { roots: [], mode, rules, grants: () => granted.map((host) => ({ kind: 'host', host })) };
    return strictest(effects.map((effect) => judgeEffect(situation, effect)));
  }
  const verdicts = (url, cases) => cases.map((more) => decide(intentOf(new URL(url)), more).verdict);

  it('follows the host rules and remembered answers in every mode', () => {
    for (const mode of ['read-only', 'review', 'auto', 'staged']) {
      const cases = [
        {},
        { allow: ['*.test'] },
        { granted: ['docs.test'] },
        { granted: ['docs.test'], deny: ['docs.*'] },
      ];
      assert.deepEqual(
        verdicts(
          'https://docs.test',
          cases.map((more) => ({ mode, ...more })),
        ),
        ['ask', 'allow', 'allow', 'deny'],
      );
    }
  });

  it('gives a private address only to a rule or an answer that names it', () => {
    const cases = [
      { allow: ['*'] },
      { allow: ['*:81'] },
      { allow: ['10.*'] },
      { granted: ['10.0.0.5:81'] },
      { deny: ['*'] },
    ];
    assert.deepEqual(verdicts('http://10.0.0.5:81', cases), ['ask', 'ask', 'allow', 'allow', 'deny']);
  });

  it('judges each address behind an allowed name: a private one asks, and a deny rule binds any', async () => {
    const url = new URL('https://docs.test');
    function behind(addresses, more) {
      const permits = permitsAfter(url, async (intent) => {
        const { verdict, reason } = decide(intent, { allow: ['docs.test', '*'], ...more });
        return { kind: verdict === 'allow' ? 'allow' : 'reject', reason: `${verdict}: ${reason}` };
      });
      return permits.addresses(url, addresses);
    }
    await behind(['203.0.113.7']);
    await assert.rejects(behind(['203.0.113.7'], { deny: ['203.0.113.*'] }), /no connection was made to it. deny:/);
    await assert.rejects(behind(['203.0.113.7', 'fd00::1']), /ask: docs.test points to \[fd00::1\], which is on/);
    await assert.rejects(behind(['::ffff:127.0.0.1']), /ask: docs.test points to localhost:443/);
    await behind(['203.0.113.7', 'fd00::1'], { granted: ['[fd00::1]'] });
  });
});
