import assert from 'node:assert/strict';
import { proxyFor } from '../../../src/net/proxies';

describe("the user's proxy", () => {
  const via = (url, variables) => proxyFor(new URL(url), variables);

  it('is chosen by the scheme, in either case, and is http unless it says otherwise', () => {
    assert.equal(via('https://a.test', { HTTPS_PROXY: 'p.test:3128', http_proxy: 'q.test' }), 'http://p.test:3128');
    assert.equal(via('http://a.test', { HTTPS_PROXY: 'p.test' }), '');
    assert.equal(via('http://a.test', { http_proxy: '', ALL_PROXY: 'https://p.test' }), 'https://p.test');
  });

  for (const [NO_PROXY, direct, proxied] of [
    ['Corp.test', ['corp.test', 'git.corp.test', 'corp.test.'], ['mycorp.test', 'corp.test.other']],
    ['a.test, .corp.test', ['a.test', 'corp.test', 'git.corp.test'], ['mycorp.test']],
    ['*.corp.test', ['corp.test', 'git.corp.test'], ['mycorp.test']],
    ['a.test:8443 b.test:443', ['a.test:8443', 'b.test'], ['a.test', 'b.test:8443']],
    ['192.0.2.1,2001:db8::1,[2001:db8::2]', ['192.0.2.1', '[2001:db8::1]', '[2001:db8::2]'], ['192.0.2.11']],
    ['a.test,*', ['b.test'], []],
    [',', [], ['a.test']],
  ]) {
    it(`is passed by as NO_PROXY=${NO_PROXY} says`, () => {
      const isDirect = (host) => !via(`https://${host}`, { NO_PROXY, https_proxy: 'p.test' });
      assert.deepEqual([...direct, ...proxied].filter(isDirect), direct);
    });
  }
});
