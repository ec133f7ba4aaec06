import { t } from '@vscode/l10n';
import type { AuditEntry, AuditTrail } from '../protocol/audit';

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
    [t('Defined in'), entry.hook?.source],
    [t('For call'), entry.hook?.about],
    [t('Model said'), entry.rationale],
    [t('Arguments'), entry.arguments],
    ...entry.decisions.map(({ verdict, rule, reason }) => [t('Decision'), `${verdict} (${rule}): ${reason}`]),
    ...entry.approvals.map(({ title, answer, by }) => [t('Approval'), `${answer}${by && ` by ${by}`}: ${title}`]),
    [t('Sandbox'), entry.sandbox],
    [t('Delegate'), entry.delegate],
    [t('Printed'), entry.hook?.output],
    [t('Redacted'), redactions.join(', ')],
    [t('Outcome'), `${entry.error ?? entry.outcome}${exit}${entry.ms === undefined ? '' : ` (${entry.ms} ms)`}`],
  ];
  return lines.flatMap(([label, text]) => (label && text ? [[label, text]] : []));
}
