import { endpointOf, hostLabel } from '../../net/addresses';
import type { Intent } from '../../protocol/tool';

export function hostOf(url: URL): string {
  const { name, port } = endpointOf(url);
  return hostLabel(name, port);
}

/** A request for `url`, as policy and the user see it. With `addresses`, it is about where the host's name points. */
export function intentOf(url: URL, addresses?: readonly string[]): Intent {
  const host = hostOf(url);
  const effect = { kind: 'network', host, url: url.href } as const;
  return {
    title: `Fetch ${url.href}`,
    effects: addresses?.map((address) => ({ ...effect, host: address, addressOf: host })) ?? [effect],
    preview: { kind: 'text', text: url.href, whole: true },
  };
}
