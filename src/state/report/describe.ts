// The report as the model reads it: an outline without the body, or one block.
import { Refusal } from '../../common/errors';
import { plural } from '../../common/text';
import type { Block, Reference, Report } from '../../protocol/state';
import { outline } from '../tree';
import { describeLines } from './sources';

export function describeReport({ title, blocks }: Report, references: readonly Reference[]): string {
  if (!blocks.length && !title) return 'There is no report.';
  const charts = blocks.filter(({ type }) => type === 'chart' || type === 'image').length;
  const counts = [plural(blocks.length, 'block'), plural(charts, 'chart'), plural(references.length, 'reference')];
  return [
    `Report${title ? ` "${title}"` : ''}: ${counts.join(', ')}.`,
    ...outline(blocks).map(
      ({ node, ancestors }) => `${'  '.repeat(ancestors.length)}${node.id} ${node.type}: ${summaryOf(node)}`,
    ),
    ...(references.length ? ['References:'] : []),
    ...references.map(({ block, to, problem }) => `${block} -> ${to}: ${problem ?? 'resolves'}`),
  ].join('\n');
}

function summaryOf(block: Block): string {
  if (block.type === 'section') return block.heading;
  if (block.type === 'text') return plural(block.text.length, 'character');
  const what =
    block.type === 'table'
      ? `${plural(block.columns.length, 'column')}, ${plural(block.rows.length, 'row')}`
      : `${block.path}${block.type === 'code' ? `:${describeLines(block)}` : ''}`;
  return `${what}, ${block.caption ? `caption "${block.caption}"` : 'no caption'}`;
}

export function describeBlock({ blocks }: Report, id: string): string {
  const block = blocks.find((other) => other.id === id);
  if (!block) throw new Refusal('unknown_id', `There is no block "${id}".`);
  return block.type === 'text' ? block.text : JSON.stringify({ ...block, hash: undefined });
}
