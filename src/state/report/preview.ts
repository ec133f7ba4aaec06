// The report as it stands, for the user's eyes. Whatever does not resolve is shown as far as it can be.
import { readFile, stat } from 'node:fs/promises';
import { Refusal } from '../../common/errors';
import type { Block } from '../../protocol/state';
import type { ReportPage, ShownBlock } from '../../protocol/state-view';
import type { VisibleFiles } from '../../protocol/visible-files';
import type { WorkingState } from '../state';
import { outline } from '../tree';
import { checkReport, citation } from './check';
import { rewriteLinks, scan, type MarkdownLink } from './markdown';
import { codeBlock, numericColumns } from './render';
import { describeLines, orRefusal, ReportSources } from './sources';

/** For all the images of one report. */
const MAX_IMAGE_BYTES = 20 * 1024 * 1024;

export async function previewReport(host: VisibleFiles, state: WorkingState): Promise<ReportPage> {
  await host.redactor.refresh();
  const sources = new ReportSources(host);
  let room = MAX_IMAGE_BYTES;

  async function readBytes(path: string): Promise<Buffer | undefined> {
    const file = (await host.workspace.standIns?.([path]))?.files.get(path) ?? path;
    return (await stat(file)).size > room ? undefined : readFile(file);
  }

  async function dataUrl(name: string): Promise<string | undefined> {
    const { path, mediaType, svg } = await sources.image(name);
    const bytes = svg === undefined ? await readBytes(path) : Buffer.from(svg);
    if (!bytes || bytes.length > room) return undefined;
    room -= bytes.length;
    return `data:${mediaType};base64,${bytes.toString('base64')}`;
  }

  async function show(block: Block, depth: number): Promise<Omit<ShownBlock, 'id' | 'files'>> {
    const markdown = rewriteLinks(block, inert);
    switch (block.type) {
      case 'section':
        return { markdown: '#'.repeat(depth + 1) + markdown };
      case 'text':
        return { markdown };
      case 'table': {
        const { columns, rows } = block;
        return { markdown, table: { columns, rows, numeric: numericColumns(columns, rows) } };
      }
      case 'code': {
        const code = await orRefusal(citation(block, sources));
        const quote = code instanceof Refusal ? '' : codeBlock(code, block.path);
        return { markdown: `\`${block.path}:${describeLines(block)}\` ${markdown}\n\n${quote}` };
      }
      default:
        return { markdown, figure: { path: block.path, url: await dataUrl(block.path).catch(() => undefined) } };
    }
  }

  const blocks: ShownBlock[] = [];
  for (const { node, ancestors } of outline(state.report.blocks)) {
    blocks.push({ id: node.id, files: filesOf(node), ...(await show(node, ancestors.length)) });
  }
  return { type: 'report', title: state.report.title, blocks, faults: (await checkReport(state, sources)).faults };
}

function filesOf(block: Block): string[] {
  const linked = scan(block).links.flatMap(({ target }) => (target.kind === 'file' ? target.path : []));
  return block.type === 'code' ? [block.path, ...linked] : linked;
}

/** The page follows only web links. A location in a code span is its way to open a file. */
function inert({ target, form, label }: MarkdownLink): string | undefined {
  if (target.kind === 'web' || form === 'definition') return undefined;
  if (target.kind === 'block') return label;
  const location = `${target.path}${target.lines ? `:${describeLines(target.lines)}` : ''}`;
  const name = label.replaceAll('`', '');
  const namesIt = !name || [location, target.path].some((whole) => `/${whole}`.endsWith(`/${name}`));
  return namesIt ? `\`${location}\`` : `${label} (\`${location}\`)`;
}
