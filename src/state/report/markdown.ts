// What a report's Markdown holds: headings, and links to blocks, files and lines.
import { fromMarkdown } from 'mdast-util-from-markdown';
import type { Block } from '../../protocol/state';

type Root = ReturnType<typeof fromMarkdown>;
type Node = Root['children'][number];

export interface Lines {
  from: number;
  to: number;
}

export type Target =
  | { kind: 'web' }
  | { kind: 'block'; id: string }
  /** `fragment` is what follows the path when that names no lines. */
  | { kind: 'file'; path: string; lines?: Lines; fragment?: string };

export interface Link {
  url: string;
  target: Target;
  /** A `definition` is the `[label]: url` of a link or an image elsewhere. */
  form: 'link' | 'image' | 'definition';
  /** Markdown. */
  label: string;
  start: number;
  end: number;
}

export interface Scan {
  headings: string[];
  /** In order, none inside another. */
  links: Link[];
  /** A code fence or an HTML comment is left open, and would swallow the blocks after it. */
  unclosed: boolean;
}

/** The block's one piece of Markdown. */
export function markdownOf(block: Block): string {
  if (block.type === 'section') return `# ${block.heading}`;
  return block.type === 'text' ? block.text : (block.caption ?? '');
}

export function scan(text: string): Scan {
  const { children } = fromMarkdown(`${text}\n\n.`);
  const found: Scan = { headings: [], links: [], unclosed: children.at(-1)?.type !== 'paragraph' };
  const nodes = descendants(children);
  const shown = new Set(nodes.flatMap((node) => (node.type === 'imageReference' ? node.identifier : [])));
  for (const node of nodes) {
    if (node.type === 'heading') found.headings.push(plain(node));
    if (node.type !== 'link' && node.type !== 'image' && node.type !== 'definition') continue;
    const [start, end] = span(node);
    const label = node.type === 'link' ? inside(text, node.children) : node.type === 'image' ? node.alt : node.label;
    const image = node.type === 'image' || (node.type === 'definition' && shown.has(node.identifier));
    const link = { url: node.url, target: targetOf(node.url, image), form: node.type, label: label ?? '', start, end };
    // Of an image inside a link, the image is the one that loads.
    if (start < (found.links.at(-1)?.end ?? 0)) found.links.pop();
    found.links.push(link);
  }
  return found;
}

/** `replace` gives the whole of a link's new Markdown, or nothing to leave it. */
export function rewriteLinks(text: string, replace: (link: Link) => string | undefined): string {
  return scan(text).links.reduceRight((result, link) => {
    const fresh = replace(link);
    return fresh === undefined ? result : result.slice(0, link.start) + fresh + result.slice(link.end);
  }, text);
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
function targetOf(url: string, image: boolean): Target {
  if (!image && /^(https?:\/\/|mailto:)/i.test(url)) return { kind: 'web' };
  if (!image && url.startsWith('#')) return { kind: 'block', id: decoded(url.slice(1)) };
  const [, path, from, to] = /^(.+?)(?:#L|:)(\d+)(?:-L?(\d+))?$/.exec(url) ?? [];
  if (path) return { kind: 'file', path: decoded(path), lines: { from: Number(from), to: Number(to ?? from) } };
  const [name = '', fragment] = url.split('#');
  return { kind: 'file', path: decoded(name), fragment };
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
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

function plain(node: Node): string {
  return descendants([node])
    .map((part) => ('value' in part ? part.value : ''))
    .join('');
}

function span(node: Node | undefined): [number, number] {
  return [node?.position?.start.offset ?? 0, node?.position?.end.offset ?? 0];
}

function inside(text: string, children: readonly Node[]): string {
  return text.slice(span(children[0])[0], span(children.at(-1))[1]);
}
