import * as z from 'zod';
import { codeOf, describeIssues, messageOf } from '../common/errors';
import { sliceText } from '../common/text';
import { NetError } from '../net/errors';
import type { ModelError, ToolSpec } from '../protocol/model';
import { classify } from './classify';
import type { Endpoint } from './endpoint';
import { Rejection, KnownFailure } from './failure';

const MAX_QUOTE = 600;
const NO_TOOLS = /not support (tools|tool use|function calling)|No endpoints found that support tool use/i;

/** Whatever a request threw, as a class and a message that names the remedy and holds no secret. */
export function explain(thrown: unknown, endpoint: Endpoint, tools: readonly ToolSpec[] = []): ModelError {
  const { host } = new URL(endpoint.bases[0]);
  // Masked before it is cut: half a key would no longer be found.
  const quote = (text: string): string => {
    const masked = endpoint.secrets.reduce((rest, secret) => rest.replaceAll(secret, '[key]'), text);
    const line = masked
      .replace(/(?<![\w-])[\w-]{3,}\*{3,}\w*/g, '[key]')
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trim();
    return line.length > MAX_QUOTE ? `${sliceText(line, 0, MAX_QUOTE)}…` : line.replace(/(?<=[^.!?])$/, '.');
  };
  if (thrown instanceof KnownFailure) return { kind: thrown.kind, message: quote(thrown.message) };
  if (thrown instanceof NetError) return { kind: 'request', message: quote(thrown.message) };
  if (thrown instanceof z.ZodError) {
    return {
      kind: 'transient',
      message: `${host} sent an answer of the wrong shape: ${quote(describeIssues(thrown))}`,
    };
  }
  if (thrown instanceof Rejection) {
    const classified = classify(thrown, tools);
    const said = quote(thrown.message);
    const opening = `${host} ${thrown.status ? `answered ${thrown.status}` : 'reported an error'}${said ? ':' : '.'}`;
    const message = [opening, said, remedy(classified.kind, thrown, endpoint)].filter(Boolean).join(' ');
    return { ...classified, message };
  }
  const code = codeOf(thrown) ?? '';
  const cause = quote(messageOf(thrown) || code);
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code)) {
    const advice = 'For a private authority, name its certificate file in NODE_EXTRA_CA_CERTS.';
    return { kind: 'request', message: `The certificate of ${host} is not trusted: ${cause} ${advice}` };
  }
  if (code === 'EPROTO' || code.startsWith('ERR_SSL')) {
    return { kind: 'request', message: `${host} does not speak https. Check whether its URL starts with http://.` };
  }
  const message = {
    ECONNREFUSED: `Nothing is listening at ${host}. Start the server, or check the base URL.`,
    ENOTFOUND: `The name ${host} was not found. Check the base URL and the network.`,
    ECONNRESET: `${host} closed the connection before the answer was complete.`,
  }[code];
  return { kind: 'transient', message: message ?? `The request to ${host} failed: ${cause}` };
}

function remedy(kind: ModelError['kind'], { status = 0, headers, text }: Rejection, endpoint: Endpoint): string {
  if (kind === 'auth') {
    return `${endpoint.hasKey ? 'The key is wrong, or lacks access.' : 'No key was sent.'} ${endpoint.keyRemedy}`;
  }
  if (kind === 'billing') return "Add credit or raise the quota in the provider's account, or switch to another model.";
  if (NO_TOOLS.test(text)) return 'Belay needs a model that can call tools. Choose another.';
  if (status === 404 || status === 405) return 'Check the base URL and the name of the model.';
  if (status === 407) return 'The proxy wants a user name and password, which go in its URL.';
  if (status < 300 || status >= 400) return '';
  const target = headers?.get('location')?.split('?')[0] ?? 'another address';
  return `It redirects to ${target}, and Belay follows no redirect. If that address is right, make it the base URL.`;
}
