// Prepares a page's tree, in place, so that its Markdown has what a reader sees and little else.
import type { Element, ElementContent, Parents, RootContent } from 'hast';
import { attempt } from '../../common/errors';

/** Stands before the text that the URL's fragment points to. Unicode reserves this code point for a program's own use. */
export const MARK = '\ufdd0';

const UNSEEN = ['script', 'style', 'template', 'svg'];
const TABLE_PARTS = ['table', 'thead', 'tbody', 'tfoot', 'tr', 'th', 'td'];
const LANGUAGE = /\b(?:language|lang|highlight-source|highlight)-([\w+#]+)/;
const LINE_NUMBERS = /\b(?:linenos?|lnt?|gutter|line-numbers-rows)\b/;
/** The text of a link that only offers a heading's own address. */
const PERMALINK = /^[\s#¶§🔗\u200b]*$/u;

/** The converter would drop a `menu`, and run the blocks in a `summary` together. */
const READ_AS = new Map(Object.entries({ menu: 'ul', summary: 'div' }));
const BLOCK = /^(p|div|section|blockquote|details|[uod]l|li|d[td]|hr)$/;
const SPACE = { type: 'text', value: ' ' } as const;

/** What a node stands in. In Markdown, a table's cell and a heading are `oneLine`. */
interface Around {
  language?: string;
  code: boolean;
  oneLine: boolean;
}

/** The outermost elements below `parent` that match, in the order of the page. */
export function findAll(parent: Parents, matches: (element: Element) => boolean): Element[] {
  return parent.children.flatMap((child) =>
    child.type !== 'element' ? [] : matches(child) ? [child] : findAll(child, matches),
  );
}

export function textIn(node: RootContent): string {
  return node.type === 'text' ? node.value : node.type === 'element' ? node.children.map(textIn).join('') : '';
}

export function tidy(body: Element, base: URL, fragment: string): void {
  const target = fragment ? targetOf(body, attempt(() => decodeURIComponent(fragment)) ?? fragment) : undefined;
  let marking = false;

  function visit(node: ElementContent, around: Around): ElementContent[] {
    marking ||= node === target;
    if (node.type === 'text' && marking && node.value.trim()) {
      marking = false;
      return [{ ...node, value: node.value.replace(/\S/, `${MARK}$&`) }];
    }
    if (node.type !== 'element') return node.type === 'text' ? [node] : [];
    if (isClutter(node, around)) return [];
    if (node.tagName === 'math') return [{ type: 'text', value: formulaOf(node) }];
    if (node.tagName === 'table') flattenIfLayout(node);
    const tagName = (node.tagName = READ_AS.get(node.tagName) ?? node.tagName);

    const inside = {
      language: LANGUAGE.exec(String(node.properties.className))?.[1] ?? around.language,
      code: around.code || tagName === 'pre',
      oneLine: around.oneLine || /^(t[dh]|h\d)$/.test(tagName),
    };
    node.children = node.children.flatMap((child) => visit(child, inside));
    if (around.oneLine && BLOCK.test(tagName)) return [SPACE, ...node.children, SPACE].map((each) => ({ ...each }));
    if (tagName === 'pre') tidyCode(node, inside.language);
    return tagName === 'table' ? withCaption(node) : withAbsoluteLink(node, base);
  }
  visit(body, { code: false, oneLine: false });
}

function isClutter(element: Element, around: Around): boolean {
  const { tagName, properties } = element;
  if (UNSEEN.includes(tagName) || (tagName === 'button' && (around.code || around.oneLine))) return true;
  if (tagName === 'a' && 'href' in properties)
    return PERMALINK.test(textIn(element)) && !has(element, (inner) => inner.tagName === 'img');
  return LINE_NUMBERS.test(String(properties.className)) && /^[\s\d]*$/.test(textIn(element));
}

/** An anchor inside a heading stands for the whole heading. */
function targetOf(body: Element, id: string): Element | undefined {
  const named = ({ tagName, properties }: Element): boolean =>
    properties.id === id || (tagName === 'a' && properties.name === id);
  return findAll(body, (element) => named(element) || (/^h\d$/.test(element.tagName) && has(element, named)))[0];
}

function has(parent: Element, matches: (element: Element) => boolean): boolean {
  return findAll(parent, matches).length > 0;
}

function formulaOf(math: Element): string {
  const [source] = findAll(math, ({ tagName }) => tagName === 'annotation');
  return source ? `$${textIn(source).trim()}$` : String(math.properties.alttext ?? textIn(math));
}

/** A cell in Markdown is one line, so a table that holds code blocks, headings or tables becomes plain blocks. */
function flattenIfLayout(table: Element): void {
  if (!has(table, ({ tagName }) => /^(pre|table|h\d)$/.test(tagName))) return;
  const flatten = (part: ElementContent): void => {
    if (part.type !== 'element' || !TABLE_PARTS.includes(part.tagName)) return;
    if (!/^t[dh]$/.test(part.tagName)) part.children.forEach(flatten);
    part.tagName = 'div';
  };
  flatten(table);
}

/** The converter would drop a caption. */
function withCaption(table: Element): Element[] {
  const captions = findAll(table, ({ tagName }) => tagName === 'caption');
  return [...captions.map((caption) => ({ ...caption, tagName: 'p' })), table];
}

function tidyCode(pre: Element, language: string | undefined): void {
  // Versions of one example, of which a browser shows one at a time, would run together.
  pre.children = pre.children.flatMap((child, index, all) =>
    [child, all[index + 1]].every((each) => each?.type === 'element' && each.tagName === 'code') &&
    !textIn(child).endsWith('\n')
      ? [child, { type: 'text', value: '\n' } as const]
      : [child],
  );
  // The converter looks for the language on a `code` element only, and many sites name it further out.
  if (!language || has(pre, ({ properties }) => LANGUAGE.test(String(properties.className)))) return;
  const properties = { className: [`language-${language}`] };
  pre.children = [{ type: 'element', tagName: 'code', properties, children: pre.children }];
}

/** A link that leads nowhere leaves its text, and so does an image whose bytes are in the page. */
function withAbsoluteLink(element: Element, base: URL): ElementContent[] {
  const { tagName, properties, children } = element;
  const key = tagName === 'a' ? 'href' : ['img', 'iframe', 'audio', 'video'].includes(tagName) ? 'src' : undefined;
  if (!key) return [element];
  const given = properties[key];
  const url = typeof given === 'string' ? attempt(() => new URL(given, base)) : undefined;
  if (!url || ['data:', 'blob:', 'javascript:'].includes(url.protocol))
    return tagName === 'img' ? [{ type: 'text', value: properties.alt ?? '' }] : children;
  properties[key] = url.href;
  return [element];
}
