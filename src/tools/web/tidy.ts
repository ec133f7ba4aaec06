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

  function visit(node: ElementContent, language: string | undefined, inCode: boolean): ElementContent[] {
    marking ||= node === target;
    if (node.type === 'text' && marking && node.value.trim()) {
      marking = false;
      return [{ ...node, value: node.value.replace(/\S/, `${MARK}$&`) }];
    }
    if (node.type !== 'element') return node.type === 'text' ? [node] : [];
    const { tagName, properties } = node;
    const classes = String(properties.className ?? '');
    if (UNSEEN.includes(tagName) || (inCode && tagName === 'button')) return [];
    if (LINE_NUMBERS.test(classes) && /^[\s\d]*$/.test(textIn(node))) return [];
    if (tagName === 'math') return [{ type: 'text', value: formulaOf(node) }];
    if (tagName === 'table') flattenIfLayout(node);
    if (tagName === 'menu') node.tagName = 'ul';

    const named = LANGUAGE.exec(classes)?.[1] ?? language;
    node.children = node.children.flatMap((child) => visit(child, named, inCode || tagName === 'pre'));
    if (tagName === 'pre') nameLanguage(node, named);
    if (tagName === 'table') return withCaption(node);
    return withAbsoluteLink(node, base);
  }
  visit(body, undefined, false);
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

/** The converter looks for the language on a `code` element only, and many sites name it further out. */
function nameLanguage(pre: Element, language: string | undefined): void {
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
    return tagName === 'img' ? [{ type: 'text', value: String(properties.alt ?? '') }] : children;
  if (tagName === 'a' && PERMALINK.test(textIn(element)) && !has(element, (inner) => inner.tagName === 'img'))
    return [];
  properties[key] = url.href;
  return [element];
}
