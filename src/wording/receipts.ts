import type { Receipt, ReceiptResult } from '../protocol/receipts';

/** What the run showed when it was made. */
export function resultOf({ exitCode, masked }: Receipt): ReceiptResult {
  if (exitCode === undefined) return 'unfinished';
  if (masked) return 'inconclusive';
  return exitCode === 0 ? 'passed' : 'failed';
}

/** One line of plain text. */
export function describeReceipt(receipt: Receipt): string {
  const result = resultOf(receipt);
  const code = `exit ${receipt.exitCode ?? ''}`;
  const detail = {
    passed: '',
    failed: code,
    inconclusive: `${code} may be another command's`,
    unfinished: 'it was stopped',
  }[result];
  const command = receipt.command.trim().replace(/\s*\n\s*/g, ' ⏎ ');
  if (receipt.stale) return `Stale: ${command} (${result}, but files have changed since)`;
  return `${result.charAt(0).toUpperCase()}${result.slice(1)}: ${command}${detail && ` (${detail})`}`;
}
