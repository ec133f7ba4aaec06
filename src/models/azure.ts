// Azure has two APIs. The dated one has a URL for each deployment and needs an `api-version`; v1 has one URL and none.

const DEPLOYMENT = /^(.*\/openai)\/deployments\/([^/]+)$/;
/** Endpoints that the portal shows, under which there is no Chat Completions. */
const PORTAL = /\/(openai\/responses|api\/projects\/[^/]+)\/?$/;
/** The last version that lists a resource's deployments. `/models` lists what could be deployed. */
export const DEPLOYMENTS = '/deployments?api-version=2023-03-15-preview';

/** The URL of the v1 API in place of one from the portal that would lead nowhere. */
export function fromPortal(url: URL): URL {
  if (!PORTAL.test(url.pathname)) return url;
  const v1 = new URL(url);
  v1.pathname = url.pathname.replace(PORTAL, '/openai/v1');
  v1.searchParams.delete('api-version');
  return v1;
}

/** For a deployment's own URL: its name, and the v1 API of its resource. */
export function deploymentAt(base: string): { name: string; v1: string } | undefined {
  const [, root, name] = DEPLOYMENT.exec(base) ?? [];
  return root && name ? { name, v1: `${root}/v1` } : undefined;
}
