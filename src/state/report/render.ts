// A report that has passed the check, as a Markdown file and the charts that go beside it.
import path from 'node:path';
import { fenced } from '../../common/text';
import type { Block, Report } from '../../protocol/state';
import type { VisibleFiles } from '../../protocol/visible-files';
import { isInside, resolvePath } from '../../workspace/paths';
import { outline } from '../tree';
import { citation } from './check';
import { escaped, rewriteLinks, scan, type Lines, type MarkdownLink } from './markdown';
import { describeLines, type ReportSources } from './sources';

export interface ReportFile {
  path: string;
  text: string;
}

/** The Markdown comes first. An SVG chart from outside its folder is copied, so that the folder stands by itself. */
export async function renderReport(
  { title, blocks }: Report,
  file: string,
  { roots, workspace }: VisibleFiles,
  sources: ReportSources,
): Promise<ReportFile[]> {
  const folder = path.dirname(file);
  const copies: ReportFile[] = [];
  const href = (name: string, lines?: Lines): string =>
    urlOf(path.relative(folder, resolvePath(roots, name, workspace))) +
    (lines ? `#L${describeLines(lines).replace('-', '-L')}` : '');
  const relink = ({ target, form, label }: MarkdownLink): string | undefined => {
    if (target.kind !== 'file') return undefined;
    const url = href(target.path, target.lines) + (target.fragment ? `#${urlOf(target.fragment)}` : '');
    if (form === 'definition') return `[${label}]: ${url}`;
    return form === 'image' ? `![${escaped(label)}](${url})` : `[${label}](${url})`;
  };

  async function render(block: Block, depth: number): Promise<string[]> {
    const own = rewriteLinks(block, relink);
    switch (block.type) {
      case 'section':
        return ['#'.repeat(depth + 1) + own];
      case 'text':
        return [own];
      case 'table':
        return [table(block.columns, block.rows), own];
      case 'code': {
        const where = `[${escaped(block.path)}:${describeLines(block)}](${href(block.path, block)})`;
        return [own ? `${where}: ${own}` : where, codeBlock(await citation(block, sources), block.path)];
      }
      default: {
        const image = await sources.image(block.path);
        const copy = path.join(folder, `${path.parse(file).name}-charts`, `${block.id}.svg`);
        const text = isInside(folder, image.path) ? undefined : image.svg;
        if (text !== undefined) copies.push({ path: resolvePath(roots, copy, workspace), text });
        const alt = escaped(rewriteLinks(block, ({ label }) => label));
        return [`![${alt}](${href(text === undefined ? image.path : copy)})`, own];
      }
    }
  }

  const targets = blocks.flatMap((block) => scan(block).links.map(({ target }) => target));
  const linked = new Set(targets.flatMap((target) => (target.kind === 'block' ? target.id : [])));
  const parts = title ? [`# ${escaped(title)}`] : [];
  for (const { node, ancestors } of outline(blocks)) {
    if (linked.has(node.id)) parts.push(`<a id="${node.id}"></a>`);
    parts.push(...(await render(node, ancestors.length)));
  }
  return [{ path: file, text: `${parts.filter(Boolean).join('\n\n')}\n` }, ...copies];
}

function urlOf(relative: string): string {
  const encode = (mark: string): string => `%${mark.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
  return relative.replaceAll(path.sep, '/').replace(/[ \t\r\n%#?:()<>&\\]/g, encode) || '.';
}

/** Columns of nothing but numbers are set to the right. */
export function numericColumns(columns: readonly string[], rows: readonly string[][]): boolean[] {
  const isNumber = (cell = ''): boolean => /^([-+−]?\p{Sc}?\d[\d.,]*(e[-+]?\d+)?\s?%?)?$/iu.test(cell);
  return columns.map((_, index) => rows.some((row) => row[index]) && rows.every((row) => isNumber(row[index])));
}

function table(columns: readonly string[], rows: readonly string[][]): string {
  const line = (cells: readonly string[]): string => `| ${cells.join(' | ')} |`;
  const cell = (text: string): string => escaped(text).replace(/\r\n?|\n/g, '<br>');
  const rule = numericColumns(columns, rows).map((numeric) => (numeric ? '---:' : '---'));
  return [line(columns.map(cell)), line(rule), ...rows.map((row) => line(row.map(cell)))].join('\n');
}

/** In the language that the file's extension names. */
export function codeBlock(code: string, file: string): string {
  return fenced(code, /\.(\w+)$/.exec(file)?.[1]);
}
