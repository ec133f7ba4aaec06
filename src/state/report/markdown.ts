// What a report's Markdown holds: headings, and links to blocks, files and lines.
import { fromMarkdown } from 'mdast-util-from-markdown';
import { byIdentity } from '../../common/collections';
import { attempt } from '../../common/errors';
import type { Block } from '../../protocol/state';

type Root = ReturnType<typeof fromMarkdown>;
type Node = Root['children'][number];
type Span = [start: number, end: number];

export interface Lines {
  from: number;
  to: number;
}

export type LinkTarget =
  | { kind: 'web' }
  | { kind: 'block'; id: string }
  /** `fragment` is what follows the path when that names no lines. */
  | { kind: 'file'; path: string; lines?: Lines; fragment?: string };

export interface MarkdownLink {
  url: string;
  target: LinkTarget;
  /** A `definition` is the `[label]: url` of a link or an image elsewhere. */
  form: 'link' | 'image' | 'definition';
  /** Markdown. */
  label: string;
}

export interface BlockScan {
  headings: string[];
  /** In order. `inner` is where a link's text stands, from which a rewrite makes its label. */
  links: (MarkdownLink & { span: Span; inner?: Span })[];
  /** A code fence or an HTML comment is left open, and would swallow the blocks after it. */
  unclosed: boolean;
}

/** The block's one piece of Markdown. */
function markdownOf(block: Block): string {
  if (block.type === 'section') return `# ${block.heading}`;
  return block.type === 'text' ? block.text : (block.caption ?? '');
}

/** Matching emphasis takes quadratic time, and nothing here depends on it. */
const WITHOUT_EMPHASIS = { extensions: [{ disable: { null: ['attention'] } }] };

/** A stored block never changes, so it is parsed once. */
export const scan = byIdentity((block: Block) => parse(markdownOf(block)));

function parse(text: string): BlockScan {
  const { children } = fromMarkdown(`${text}\n\n.`, WITHOUT_EMPHASIS);
  const found: BlockScan = { headings: [], links: [], unclosed: children.at(-1)?.type !== 'paragraph' };
  const nodes = descendants(children);
  const shown = new Set(nodes.flatMap((node) => (node.type === 'imageReference' ? node.identifier : [])));
  for (const node of nodes) {
    if (node.type === 'heading') found.headings.push(plain(node));
    if (node.type !== 'link' && node.type !== 'image' && node.type !== 'definition') continue;
    const image = node.type === 'image' || (node.type === 'definition' && shown.has(node.identifier));
    const label = node.type === 'link' ? '' : ((node.type === 'image' ? node.alt : node.label) ?? '');
    const inner = node.type === 'link' && node.children.length ? spanOf(node.children) : undefined;
    const { url, type: form } = node;
    found.links.push({ url, target: targetOf(url, image), form, label, span: spanOf([node]), inner });
  }
  return found;
}

/** The block's Markdown. `replace` gives the whole of a link's new Markdown, or nothing to leave it. */
export function rewriteLinks(block: Block, replace: (link: MarkdownLink) => string | undefined): string {
  const text = markdownOf(block);
  const rewrite = ([from, to]: Span): string => {
    let [result, at] = ['', from];
    for (const { span, inner, ...link } of scan(block).links) {
      if (span[0] < at || span[1] > to) continue;
      // A link's text may hold an image.
      const label = inner ? rewrite(inner) : link.label;
      const kept = inner ? text.slice(span[0], inner[0]) + label + text.slice(inner[1], span[1]) : text.slice(...span);
      result += text.slice(at, span[0]) + (replace({ ...link, label }) ?? kept);
      at = span[1];
    }
    return result + text.slice(at, to);
  };
  return rewrite([0, text.length]);
}

/** Text that Markdown shows as it is. */
export function escaped(text: string): string {
  return text.replace(/[\\`*[\]<|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])/g, '\\$&');
}

/** The anchor that GitHub and VS Code give a heading. */
export function slug(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}_ -]/gu, '')
    .replaceAll(' ', '-');
}

/** An image is always a file: one on the web would be fetched, with whatever its address holds, by the first viewer. */
function targetOf(url: string, image: boolean): LinkTarget {
  if (!image && /^(https?:\/\/|mailto:)/i.test(url)) return { kind: 'web' };
  if (!image && url.startsWith('#')) return { kind: 'block', id: decoded(url.slice(1)) };
  const [, path, from, to] = /^(.+?)(?:#L|:)(\d+)(?:-L?(\d+))?$/.exec(url) ?? [];
  if (path) return { kind: 'file', path: decoded(path), lines: { from: Number(from), to: Number(to ?? from) } };
  const [name = '', fragment] = url.split('#');
  return { kind: 'file', path: decoded(name), fragment };
}

function decoded(text: string): string {
  return attempt(() => decodeURIComponent(text)) ?? text;
}

/** In document order. Without recursion, since quotes and lists can nest as deep as the text is long. */
function descendants(top: readonly Node[]): Node[] {
  const all: Node[] = [];
  const stack = top.toReversed();
  for (let node = stack.pop(); node; node = stack.pop()) {
    all.push(node);
    if ('children' in node) stack.push(...node.children.toReversed());
  }
  return all;
}

/** Without the marks of emphasis. */
function plain(node: Node): string {
  return descendants([node])
    .map((part) => ('value' in part ? part.value : ''))
    .join('')
    .replace(/\*+|\b_+|_+\b/g, '');
}

function spanOf(nodes: readonly Node[]): Span {
  return [nodes[0]?.position?.start.offset ?? 0, nodes.at(-1)?.position?.end.offset ?? 0];
}
