import { describeChain, describeEntry, type AuditTrail } from '../protocol/audit';
import { auditTrail } from '../store/audit';
import { openLog } from '../store/conversations';
import { EXIT, UsageError, type Command } from './command';
import { printable } from '../mcp/printable';

export const auditCommand: Command = {
  usage: 'audit [ID|last] [--json]',
  summary: 'Prints the audit trail of a conversation. Fails when its hash chain is broken.',
  run({ operands, options, environment }) {
    if (operands.length > 1) throw new UsageError('audit takes one conversation.');
    const trail = auditTrail(openLog(environment, operands[0] ?? 'last'));
    console.log(options.json ? JSON.stringify(trail) : printable(render(trail)));
    return Promise.resolve(trail.chain.intact ? EXIT.completed : EXIT.failed);
  },
};

function render({ conversation, chain, entries }: AuditTrail): string {
  const blocks = entries.map((entry) =>
    [`${entry.tool}  ${entry.outcome}`, ...describeEntry(entry).map(([label, text]) => `  ${label.padEnd(12)}${text}`)]
      .map((line) => line.replaceAll('\n', `\n${' '.repeat(14)}`))
      .join('\n'),
  );
  const count = `${entries.length} ${entries.length === 1 ? 'call' : 'calls'}`;
  return [...blocks, `Conversation ${conversation}: ${count}. ${describeChain(chain)}`].join('\n\n');
}
