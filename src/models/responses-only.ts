// Some models take tools, or any request at all, only over Responses. Their provider says so when it is asked over
// Chat Completions, and nothing else tells: an Azure deployment can have any name.
import type { ModelTarget } from './adapter';
import { deploymentAt } from './azure';
import { Rejection } from './failure';

const NEEDS_RESPONSES =
  /(use|only supported in) (the )?\/?(v1\/responses|Responses API)|Function tools with reasoning_effort|chatCompletion operation does not work|The requested operation is unsupported/i;

export function needsResponses(thrown: unknown): boolean {
  return thrown instanceof Rejection && NEEDS_RESPONSES.test(thrown.text);
}

/** The same model, at the same host, over Responses. */
export function overResponses(target: ModelTarget): ModelTarget {
  const endpoint = { ...target.endpoint, preset: { ...target.endpoint.preset, wire: 'responses' as const } };
  const deployment = deploymentAt(endpoint.bases[0]);
  if (!deployment) return { ...target, endpoint };
  const query = Object.fromEntries(Object.entries(endpoint.query).filter(([name]) => name !== 'api-version'));
  return { ...target, name: deployment.name, endpoint: { ...endpoint, bases: [deployment.v1], query } };
}
