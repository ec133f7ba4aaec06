// Addresses here are only text. None is looked up or connected to.
import assert from 'node:assert/strict';
import { endpointOf, hostLabel, isPrivateHost, zoneOf } from '../../../src/net/addresses';

describe('addresses', () => {
  for (const [zone, names] of Object.entries({
    loopback: 'localhost app.localhost 127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 ::ffff:7f00:1',
    'link-local': '169.254.0.1 ::ffff:a9fe:1 fe80::1',
    private:
      '10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 224.0.0.1 255.255.255.255 fd00::1 ::ffff:a00:1 ' +
      '64:ff9b::a00:1 64:ff9b::7f00:1 64:ff9b::192.168.1.1',
    public:
      'docs.test localhost.test notlocalhost 10.0.0.1.test 172.15.0.1 172.32.0.1 203.0.113.7 198.18.0.1 2001:db8::1 ' +
      '::ffff:cb00:7107 64:ff9b::cb00:7107',
  })) {
    it(`knows which are ${zone}`, () => {
      assert.deepEqual(
        names.split(' ').filter((name) => zoneOf(name) !== zone),
        [],
      );
    });
  }

  it('gives each spelling of a host one label', () => {
    for (const [url, label, isPrivate] of [
      ['https://Docs.TEST./a', 'docs.test', false],
      ['http://docs.test:8080', 'docs.test:8080', false],
      ['http://[2001:db8:0::1]', '[2001:db8::1]', false],
      ['http://2130706433:3000', 'localhost:3000', true],
      ['http://[::ffff:127.0.0.1]', 'localhost:80', true],
      ['http://LOCALHOST.:3000', 'localhost:3000', true],
      ['http://0xa.1', '10.0.0.1', true],
      ['http://[fd00::1]', '[fd00::1]', true],
      ['http://[fd00::1]:81', '[fd00::1]:81', true],
    ]) {
      const { name, port } = endpointOf(new URL(url));
      assert.deepEqual([hostLabel(name, port), isPrivateHost(label)], [label, isPrivate], url);
    }
  });
});
