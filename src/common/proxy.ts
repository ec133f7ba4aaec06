/** The address of the user's proxy for `url`, or '' for none. A name in `no_proxy` covers its subdomains too. */
export function proxyFor(url: URL, variables: Readonly<Record<string, string | undefined>>): string {
  const read = (...keys: string[]): string =>
    keys.flatMap((key) => [variables[key], variables[key.toUpperCase()]]).find(Boolean) ?? '';
  const scheme = url.protocol.slice(0, -1);
  const host = `.${url.hostname.replace(/[[\]]|\.$/g, '')}`;
  const names = [host, `${host}:${url.port || (scheme === 'https' ? 443 : 80)}`];
  const direct = (
    read('no_proxy', 'npm_config_no_proxy')
      .toLowerCase()
      .replace(/[[\]]/g, '')
      .match(/[^\s,]+/g) ?? []
  )
    .map((entry) => entry.replace(/^\*|^\.?/, (start) => (start === '*' ? '' : '.')))
    .some((ending) => names.some((name) => name.endsWith(ending)));
  const address = direct ? '' : read(`${scheme}_proxy`, `npm_config_${scheme}_proxy`, 'npm_config_proxy', 'all_proxy');
  return !address || address.includes('://') ? address : `http://${address}`;
}
