import { t } from '@vscode/l10n';
import type { Decision, Redactions } from './decision';

/** One call, from the model's choice to its outcome. A field is absent where the call never got that far. */
export interface AuditEntry {
  callId: string;
  turn: number;
  step: number;
  /** ISO 8601. */
  time: string;
  model?: string;
  tool: string;
  title?: string;
  /** Why the tool could be called. */
  exposure?: string;
  /** What the model wrote, or else thought, before it made the call. */
  rationale: string;
  /** As the model wrote them. */
  arguments: string;
  /** The first is about the call; any others about a rewritten command or what came up while it ran. */
  decisions: (Decision & { title: string })[];
  approvals: { title: string; answer: string; by: string }[];
  sandbox?: string;
  /** The conversation of the delegate that this call ran, which has a trail of its own. */
  delegate?: string;
  redactions: Redactions;
  /** `ok`, an error code, or `unfinished`. */
  outcome: string;
  /** The start of an error's text. */
  error?: string;
  exitCode?: number;
  ms?: number;
}

export interface AuditTrail {
  conversation: string;
  /** `head` is the last record's hash: a copy kept elsewhere also shows a log that was cut or rewritten whole. */
  chain: { intact: boolean; head: string; damage: { line: number; kind: string }[] };
  entries: AuditEntry[];
}

export function describeChain({ intact, head, damage }: AuditTrail['chain']): string {
  const lines = damage.slice(0, 5).map(({ line, kind }) => `line ${line} is ${kind}`);
  const found = lines.length ? ` (${lines.join(', ')}${damage.length > lines.length ? ', and more' : ''})` : '';
  return intact ? t('Hash chain intact{0}. Head: {1}', found, head) : t('Hash chain BROKEN{0}.', found);
}

/** An entry as labelled lines, the same in the editor and on the command line. */
export function describeEntry(entry: AuditEntry): [label: string, text: string][] {
  const redactions = Object.entries(entry.redactions).map(([rule, count]) => `${rule} ×${count}`);
  const exit = entry.exitCode === undefined ? '' : `, exit status ${entry.exitCode}`;
  const lines: (string | undefined)[][] = [
    [t('When'), t('{0}, turn {1}, step {2}', entry.time, entry.turn, entry.step)],
    [t('Exposed'), entry.exposure],
    [t('Model said'), entry.rationale],
    [t('Arguments'), entry.arguments],
    ...entry.decisions.map(({ verdict, rule, reason }) => [t('Decision'), `${verdict} (${rule}): ${reason}`]),
    ...entry.approvals.map(({ title, answer, by }) => [t('Approval'), `${answer}${by && ` by ${by}`}: ${title}`]),
    [t('Sandbox'), entry.sandbox],
    [t('Delegate'), entry.delegate],
    [t('Redacted'), redactions.join(', ')],
    [t('Outcome'), `${entry.error ?? entry.outcome}${exit}${entry.ms === undefined ? '' : ` (${entry.ms} ms)`}`],
  ];
  return lines.flatMap(([label, text]) => (label && text ? [[label, text]] : []));
}

/** What the editor sends to the audit page. */
export type AuditUpdate = { trail: AuditTrail } | { problem: string };
