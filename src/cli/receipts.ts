import type { Journal } from '../protocol/journal';
import { describeReceipt } from '../wording/receipts';
import type { Invocation } from './command';
import { plain } from './terminal';

/** For a command that changes files outside a turn. */
export async function printStaleReceipts(invocation: Invocation, journal: Journal): Promise<void> {
  if (!journal.events.some(({ type }) => type === 'receipt')) return;
  const { withHost } = await import('./host');
  const stale = await withHost(invocation, (host) => host.receipts.judge(journal));
  for (const receipt of stale) console.log(plain(describeReceipt(receipt)));
}
