// The finish check. It says what is wrong, never what to do.
import { Refusal } from '../../common/errors';
import { oneLine, sliceText } from '../../common/text';
import type { Block, Fault, Reference, Report } from '../../protocol/state';
import { goalTree, isOpen } from '../goals';
import type { WorkingState } from '../state';
import { outline } from '../tree';
import { scan, slug, type MarkdownLink, type BlockScan } from './markdown';
import { describeLines, orRefusal, unresolved, type ReportSources } from './sources';

interface Scanned extends BlockScan {
  block: Block;
}

export async function checkReport(
  { report, goals }: Pick<WorkingState, 'report' | 'goals'>,
  sources: ReportSources,
): Promise<{ faults: Fault[]; references: Reference[] }> {
  const scanned = outline(report.blocks).map(({ node }) => ({ block: node, ...scan(node) }));
  const references = await resolveAll(report, scanned, sources);
  const faults: Fault[] = report.blocks.length ? [] : [{ kind: 'empty' }];
  for (const { node, ancestors } of goalTree(goals).filter(({ node }) => isOpen(node))) {
    faults.push({ kind: 'goal', branch: [...ancestors, node].map(({ id }) => id), title: node.title });
  }
  faults.push(...repeatedHeadings(report, scanned));
  for (const { block, unclosed } of scanned) {
    if ((block.type === 'chart' || block.type === 'image') && !block.caption) {
      faults.push({ kind: 'caption', block: block.id });
    }
    if (unclosed) faults.push({ kind: 'unclosed', block: block.id });
  }
  for (const reference of references) if (reference.problem) faults.push({ kind: 'reference', ...reference });
  return { faults, references };
}

export function describeFault(fault: Fault): string {
  switch (fault.kind) {
    case 'empty':
      return 'The report has no blocks.';
    case 'goal':
      return `The goal ${fault.branch.join(' > ')} is open: ${fault.title}`;
    case 'heading':
      return `The heading "${fault.heading}" repeats: ${fault.blocks.join(', ')}.`;
    case 'caption':
      return `Block ${fault.block} has no caption.`;
    case 'unclosed':
      return `Block ${fault.block} leaves a code fence or an HTML block open.`;
    case 'reference':
      return `Block ${fault.block} refers to ${fault.to}, which does not resolve. ${fault.problem}`;
  }
}

function repeatedHeadings({ title }: Report, scanned: readonly Scanned[]): Fault[] {
  const uses = new Map<string, { heading: string; blocks: string[] }>();
  const note = (heading: string, block: string): void => {
    const key = oneLine(heading).normalize().toLowerCase();
    const earlier = uses.get(key) ?? { heading, blocks: [] };
    uses.set(key, { ...earlier, blocks: [...earlier.blocks, block] });
  };
  if (title) note(title, '(title)');
  for (const { block, headings } of scanned) for (const heading of headings) note(heading, block.id);
  return [...uses.values()].filter(({ blocks }) => blocks.length > 1).map((use) => ({ kind: 'heading', ...use }));
}

async function resolveAll(report: Report, scanned: readonly Scanned[], sources: ReportSources): Promise<Reference[]> {
  const headings = [report.title ?? [], ...scanned.map((one) => one.headings)].flat();
  const anchors = new Set([...report.blocks.map(({ id }) => id), ...headings.map(slug)]);
  const follow = async ({ target, form }: MarkdownLink): Promise<unknown> => {
    if (target.kind === 'block' && !anchors.has(target.id)) throw unresolved('No block has that id.');
    if (target.kind !== 'file') return;
    if (form === 'image') return sources.image(target.path);
    if (!target.path) throw unresolved('The link is empty.');
    return target.lines ? sources.quote(target.path, target.lines) : sources.find(target.path);
  };
  const references: Reference[] = [];
  for (const { block, links } of scanned) {
    const note = async (to: string, attempt: Promise<unknown>): Promise<void> => {
      const outcome = await orRefusal(attempt);
      references.push({ block: block.id, to, ...(outcome instanceof Refusal && { problem: outcome.message }) });
    };
    if (block.type === 'code') await note(`${block.path}:${describeLines(block)}`, citation(block, sources));
    else if ('path' in block) await note(block.path, sources.image(block.path));
    for (const link of links)
      if (link.target.kind !== 'web') await note(sliceText(link.url, 0, 200) || '""', follow(link));
  }
  return references;
}

/** The cited lines, unless other lines have taken their place. Throws a `Refusal`. */
export async function citation(block: Extract<Block, { type: 'code' }>, sources: ReportSources): Promise<string> {
  const { text, hash } = await sources.quote(block.path, block);
  if (block.hash && block.hash !== hash) throw unresolved('Those lines have changed since they were cited.');
  return text;
}
