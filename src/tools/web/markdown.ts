// A web page as Markdown for a model: its main content first, then its menus and whatever else stands around that.
import type { Element, ElementContent, Root } from 'hast';
import { fromParse5 } from 'hast-util-from-parse5';
import { toMdast } from 'hast-util-to-mdast';
import type { Emphasis, Image, Link, Strong, Text } from 'mdast';
import { gfmToMarkdown } from 'mdast-util-gfm';
import { toMarkdown, type Options } from 'mdast-util-to-markdown';
import { parse } from 'parse5';
import { attempt } from '../../common/errors';
import { oneLine } from '../../common/text';
import { findAll, MARK, textIn, tidy } from './tidy';

/** Places are given as lines, counted from 0, since masking secrets keeps the number of lines and not their length. */
export interface Converted {
  text: string;
  title?: string;
  /** Where the URL's fragment points. */
  anchorLine?: number;
  /** Where the parts outside the main content start. */
  surroundingsLine?: number;
}

/** Nothing is escaped but a table's bars: `a\_b` would be copied as it stands, and would hide a secret's form. */
const STYLE: Options = {
  bullet: '-',
  rule: '-',
  extensions: [gfmToMarkdown({ tablePipeAlign: false })],
  handlers: {
    text: ({ value }: Text, _, { stack }) => (stack.includes('tableCell') ? value.replaceAll('|', '\\|') : value),
    break: (_, __, { stack }) => (stack.includes('tableCell') || stack.includes('headingAtx') ? ' ' : '\n'),
    strong: (node: Strong, _, state, info) => `**${state.containerPhrasing(node, info)}**`,
    emphasis: (node: Emphasis, _, state, info) => `*${state.containerPhrasing(node, info)}*`,
    link: (node: Link, _, state, info) => `[${state.containerPhrasing(node, info)}](${node.url})`,
    image: ({ alt, url }: Image) => `![${oneLine(alt ?? '')}](${url})`,
  },
};

export function htmlToMarkdown(html: string, url: URL): Converted {
  const root = fromParse5(parse(html.replaceAll(MARK, ''), { scriptingEnabled: false })) as Root;
  const [head, body] = findAll(root, ({ tagName }) => tagName === 'head' || tagName === 'body');
  if (!head || !body) return { text: '' };
  const [title] = findAll(head, ({ tagName }) => tagName === 'title');
  const [declared] = findAll(head, ({ tagName, properties }) => tagName === 'base' && 'href' in properties);
  const base = attempt(() => new URL(declared?.properties.href ?? '', url)) ?? url;
  tidy(body, base, url.hash.slice(1));

  const main = takeOut(body, 'main', 'main');
  const menus = main.length ? [] : takeOut(body, 'nav', 'navigation');
  const [content = '', surroundings = ''] = (main.length ? [main, body.children] : [body.children, menus]).map(render);
  const text = [content, surroundings].filter(Boolean).join('\n\n');
  const lineAt = (index: number): number => text.slice(0, index).split('\n').length - 1;
  return {
    text: text.replace(MARK, ''),
    title: title && oneLine(textIn(title)),
    anchorLine: text.includes(MARK) ? lineAt(text.indexOf(MARK)) : undefined,
    surroundingsLine: content && surroundings ? lineAt(content.length + 2) : undefined,
  };
}

/** Moves the content of each element with this tag or role out of the page. */
function takeOut(body: Element, tag: string, role: string): Element[] {
  return findAll(body, ({ tagName, properties }) => tagName === tag || String(properties.role) === role).map(
    (element) => ({ ...element, tagName: 'div', children: element.children.splice(0) }),
  );
}

function render(children: ElementContent[]): string {
  return toMarkdown(toMdast({ type: 'root', children }), STYLE).trim();
}
