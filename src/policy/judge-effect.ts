// The decision on each kind of effect.
import { attempt } from '../common/errors';
import { isPrivateHost } from '../net/addresses';
import type { Grant } from '../protocol/decision';
import type { Effect } from '../protocol/effects';
import { displayPath, realPath } from '../workspace/paths';
import { covers, describeGrant } from './grants';
import { changeDenial, judgeChanges } from './hard-rules';
import { judgeCommand } from './judge-command';
import { allow, ask, deny, strictest, type Judgement, type Situation } from './judgement';
import { pathMatcher } from './path-rules';
import { holdsCredentials, isBelays, powerOf } from './protected';
import { matchesHost, ruleDecision, type Rule } from './rules';

export function judgeEffect(situation: Situation, effect: Effect): Judgement {
  switch (effect.kind) {
    case 'read':
      return judgeRead(situation, effect.path);
    case 'edit':
      return judgeEdit(situation, effect);
    case 'command':
      return judgeCommand(situation, effect);
    case 'network':
      return judgeHost(situation, effect);
    case 'folder':
      return judgeFolder(situation, effect.path);
    case 'mcp':
      return judgeMcp(situation, effect);
    case 'consent':
      return ask('consent', effect.reason);
  }
}

function judgeRead(situation: Situation, target: string): Judgement {
  const { roots } = situation;
  const rule = firstRule(situation, (rule) => rule.subject === 'path' && pathMatcher(roots, rule)(target));
  if (isBelays(situation, target)) return deny('protected', `${displayPath(roots, target)} is in Belay's own folder.`);
  if (rule) return rule;
  if (holdsCredentials(target)) return ask('protected', `${displayPath(roots, target)} holds credentials.`);
  return allow('read', 'Reading needs no approval.');
}

function judgeEdit(situation: Situation, { path, concern }: Extract<Effect, { kind: 'edit' }>): Judgement {
  const { roots, mode, toolAllowed } = situation;
  const name = displayPath(roots, path);
  const rule = firstRule(
    situation,
    (rule) => (rule.subject === 'path' || rule.subject === 'edit') && pathMatcher(roots, rule)(path),
  );
  const denial = changeDenial(situation)?.(path);
  if (denial) return denial;
  if (mode === 'read-only') return deny('mode', 'Files cannot be changed in read-only mode.');
  const power = powerOf(situation, path);
  if (power) return ask('protected', `Every change to ${name} needs approval: ${power}.`);
  if (concern) return ask('concern', concern);
  if (rule) return rule;
  if (mode === 'auto') return allow('mode', 'Edits run in auto mode.');
  if (mode === 'staged') return allow('mode', 'Edits go to the staging layer in staged mode.');
  return toolAllowed ?? unlessGranted(situation, { kind: 'edit', path }, 'Edits wait for approval in review mode.');
}

/** No rule or flag allows a folder, so neither can a repository's settings. */
function judgeFolder(situation: Situation, path: string): Judgement {
  const asEdit = judgeEdit(situation, { kind: 'edit', path });
  if (asEdit.verdict === 'deny') return asEdit;
  const reason = `The command wants to write to ${path}, outside the workspace. Your own programs may later run what it puts there.`;
  if (situation.mode === 'staged') return ask('staged', `${reason} What it changes there is not staged.`);
  return unlessGranted(situation, { kind: 'folder', path }, reason);
}

function judgeHost(situation: Situation, { host, url, addressOf }: Extract<Effect, { kind: 'network' }>): Judgement {
  const near = url !== undefined && isPrivateHost(host);
  // An allow rule for any host at all, such as `*` or `*:8080`, does not open a private address to a fetch.
  const tooWide = ({ verdict, pattern }: Rule): boolean => near && verdict === 'allow' && /^\*[^a-z]*$/i.test(pattern);
  const rule = firstRule(
    situation,
    (rule) => rule.subject === 'host' && matchesHost(rule.pattern, host) && !tooWide(rule),
  );
  if (rule?.verdict === 'deny') return rule;
  if (url === undefined && situation.mode === 'read-only')
    return deny('mode', 'No command can reach a host in read-only mode.');
  if (addressOf !== undefined && !near) return allow('address', `${addressOf} points to the public address ${host}.`);
  const reason =
    url === undefined
      ? `The command wants to connect to ${host}.`
      : !near
        ? `Fetching this connects to ${host}.`
        : addressOf === undefined
          ? `Fetching this connects to ${host}, which is on this machine or a private network.`
          : `${addressOf} points to ${host}, which is on this machine or a private network.`;
  return rule ?? unlessGranted(situation, { kind: 'host', host: host.toLowerCase() }, reason);
}

function judgeMcp(situation: Situation, effect: Extract<Effect, { kind: 'mcp' }>): Judgement {
  const { server, tool, definition, risk, reason, changed } = effect;
  const use = { kind: 'mcp', server, tool, definition } as const;
  if (risk !== 'read' && situation.mode === 'read-only') {
    return deny('mode', `Only tools that read can run in read-only mode. ${reason}`);
  }
  const restriction = judgeNamed(situation, effect);
  if (restriction) return restriction;
  if (risk !== 'read' && situation.mode === 'staged') {
    return ask(
      'staged',
      `${reason} It works on your files as they are: it sees nothing staged, and what it changes is not staged.`,
    );
  }
  if (changed) return ask('changed', `The definition of ${tool} has changed since it was last allowed.`, [use]);
  if (risk === 'read') return allow('read', reason);
  return situation.toolAllowed ?? unlessGranted(situation, use, reason);
}

/** What pins and path rules say about the paths in an MCP tool's arguments. */
function judgeNamed(situation: Situation, effect: Extract<Effect, { kind: 'mcp' }>): Judgement | undefined {
  const writes = effect.risk !== 'read';
  const named = (rule: Rule): boolean => {
    if (rule.verdict === 'allow' || !(rule.subject === 'path' || (writes && rule.subject === 'edit'))) return false;
    const matches = pathMatcher(situation.roots, rule);
    return effect.writes?.some((target) => matches(attempt(() => realPath(target)) ?? target)) ?? false;
  };
  return strictest([writes ? judgeChanges(situation, effect) : undefined, firstRule(situation, named)]);
}

function firstRule({ rules }: Situation, matches: (rule: Rule) => boolean): Judgement | undefined {
  const rule = rules.find(matches);
  return rule && ruleDecision(rule);
}

function unlessGranted({ grants, roots }: Situation, use: Grant, reason: string): Judgement {
  const given = grants().find((grant) => covers(grant, use));
  return given ? allow('grant', `The user has allowed ${describeGrant(roots, given)}.`) : ask('mode', reason, [use]);
}
