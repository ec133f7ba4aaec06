// `belay.mcpPolicy`: what the user says of a server. A workspace can set the time-out, and only tighten the rest.
import picomatch from 'picomatch';
import * as z from 'zod';
import type { Settings } from '../../protocol/environment';
import { Risk } from '../../protocol/mcp';
import type { ServerConfig } from './sources';

const DEFAULT_TIMEOUT_S = 120;

const Sandbox = z.enum(['off', 'network', 'on', 'read-only']);
const Pattern = z.string().min(1).max(200);
const Rule = z.strictObject({
  trust: z.enum(['untrusted', 'standard', 'trusted']).optional(),
  risk: z.record(Pattern, Risk).optional(),
  sandbox: Sandbox.optional(),
  mask: z.array(Pattern).optional(),
  drop: z.array(Pattern).optional(),
  timeoutSeconds: z.number().positive().max(86_400).optional(),
});
type Rule = z.infer<typeof Rule>;
const Policy = z.record(Pattern, Rule);

export interface ServerRules {
  trust: NonNullable<Rule['trust']>;
  /** By tool pattern. The user's sets the risk; a workspace's can only raise it. */
  risk: [string, Risk][];
  leastRisk: [string, Risk][];
  sandbox: z.infer<typeof Sandbox>;
  mask: string[];
  drop: string[];
  timeoutMs: number;
  /** While there are any, the server does not start: a rule that cannot be read may be one that confines it. */
  problems: string[];
}

export function readRules(settings: Settings, { name, entry }: ServerConfig): ServerRules {
  const { user, workspace, problems } = settings.read('mcpPolicy', Policy);
  const applying = (policy: Record<string, Rule>): Rule[] =>
    Object.entries(policy).flatMap(([pattern, rule]) => (matches(pattern, name) ? [rule] : []));
  const own = applying(user ?? {});
  const theirs = workspace.flatMap(({ value }) => applying(value));
  const all = [...own, ...theirs];
  const sandboxes = all.map(({ sandbox }) => sandbox);
  if (entry.transport === 'stdio' && entry.sandboxEnabled) sandboxes.push('on');
  const trusted = own.some(({ trust }) => trust === 'trusted') && !all.some(({ trust }) => trust === 'standard');
  return {
    trust: all.some(({ trust }) => trust === 'untrusted') ? 'untrusted' : trusted ? 'trusted' : 'standard',
    risk: own.flatMap(({ risk }) => Object.entries(risk ?? {})),
    leastRisk: theirs.flatMap(({ risk }) => Object.entries(risk ?? {})),
    sandbox: Sandbox.options.findLast((level) => sandboxes.includes(level)) ?? 'off',
    mask: all.flatMap(({ mask }) => mask ?? []),
    drop: all.flatMap(({ drop }) => drop ?? []),
    timeoutMs: (all.findLast((rule) => rule.timeoutSeconds)?.timeoutSeconds ?? DEFAULT_TIMEOUT_S) * 1000,
    problems,
  };
}

/** Names are not paths: `*` crosses a slash and matches a leading dot. */
export function matches(pattern: string, name: string): boolean {
  const flat = (text: string): string => text.replace(/[/.\\]/g, '\u00b7');
  return pattern === name || picomatch.isMatch(flat(name), flat(pattern));
}
