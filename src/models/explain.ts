import * as z from 'zod';
import { codeOf, describeIssues, messageOf } from '../common/errors';
import { sliceText } from '../common/text';
import { NetError } from '../net/errors';
import type { ModelError, ToolSpec } from '../protocol/model';
import { classify } from './classify';
import type { Endpoint } from './endpoint';
import { Rejection, KnownFailure } from './failure';

const MAX_QUOTE = 600;
const NO_TOOLS =
  /not support (tools|tool use|function calling)|No endpoints found that support tool use|Function calling is not enabled|\btools\W* (is|are) not supported/i;
const NO_MODEL = /\bmodel\b|models\/|deployment/i;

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
  if (thrown instanceof KnownFailure) return { kind: thrown.kind, message: quote(thrown.message), field: thrown.field };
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
    const [advice, field] = remedy(classified.kind, thrown, endpoint);
    return { ...classified, message: [opening, said, advice].filter(Boolean).join(' '), field };
  }
  const code = codeOf(thrown) ?? '';
  const cause = quote(messageOf(thrown) || code);
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code)) {
    const advice = 'For a private authority, name its certificate file in NODE_EXTRA_CA_CERTS.';
    return { kind: 'request', message: `The certificate of ${host} is not trusted: ${cause} ${advice}` };
  }
  if (code === 'EPROTO' || code.startsWith('ERR_SSL')) {
    const message = `${host} does not speak https. Check whether its URL starts with http://.`;
    return { kind: 'request', message, field: 'url' };
  }
  const message = {
    ECONNREFUSED: `Nothing is listening at ${host}. Start the server, or check the base URL.`,
    ENOTFOUND: `The name ${host} was not found. Check the base URL and the network.`,
    ECONNRESET: `${host} closed the connection before the answer was complete.`,
  }[code];
  const field = ['ECONNREFUSED', 'ENOTFOUND'].includes(code) ? 'url' : undefined;
  return { kind: 'transient', message: message ?? `The request to ${host} failed: ${cause}`, field };
}

function remedy(
  kind: ModelError['kind'],
  { status = 0, headers, text, message }: Rejection,
  endpoint: Endpoint,
): [advice?: string, field?: ModelError['field']] {
  // A local Ollama reaches its cloud models by its own account, and passes no key on.
  if (kind === 'auth' && text.includes('signin_url=')) return ['Run "ollama signin" on the machine that runs Ollama.'];
  if (kind === 'auth') {
    const fact = endpoint.hasKey ? 'The key is wrong, or lacks access.' : 'No key was sent.';
    return [`${fact} ${endpoint.keyRemedy}`.trim(), 'key'];
  }
  if (kind === 'billing')
    return ["Add credit or raise the quota in the provider's account, or switch to another model."];
  if (NO_TOOLS.test(text)) return ['Belay needs a model that can call tools. Choose another.', 'model'];
  // OpenRouter's message names the account's setting.
  if (text.includes('data policy')) return [undefined, 'model'];
  if ([403, 404].includes(status) && kind === 'request' && NO_MODEL.test(message)) {
    const azure = endpoint.preset.id === 'azure';
    return [azure ? "On Azure, the model's name is that of your deployment." : 'Check the name of the model.', 'model'];
  }
  if (status === 404 || status === 405) return ['Check the base URL.', 'url'];
  if (status === 407) return ['The proxy wants a user name and password, which go in its URL.'];
  if (status < 300 || status >= 400) return [];
  const target = headers?.get('location')?.split('?')[0] ?? 'another address';
  const advice = `It redirects to ${target}, and Belay follows no redirect. If that address is right, make it the base URL.`;
  return [advice, 'url'];
}
