// Markdown from a model. Raw HTML stays text, nothing is loaded, and only web links are links.
import hljs from 'highlight.js/lib/common';
import MarkdownIt from 'markdown-it';
import cjkFriendly from 'markdown-it-cjk-friendly';
import { t } from '@vscode/l10n';

const MAX_HIGHLIGHTED = 20_000;
/** A path with an extension, and then a folder before it or a line after it. */
const LOCATION = /^(?=.*[/:])((?:[A-Za-z]:)?[\p{L}\p{N}_./\\@-]+\.[A-Za-z]\w*)(?::([1-9]\d{0,8})(?:[:-]\d+)?)?$/u;

const parser = new MarkdownIt({
  html: false,
  highlight: (code, language) =>
    code.length <= MAX_HIGHLIGHTED && hljs.getLanguage(language) ? hljs.highlight(code, { language }).value : '',
}).use(cjkFriendly);
const { escapeHtml } = parser.utils;
const { rules } = parser.renderer;
const fence = rules.fence;

parser.validateLink = (url) => /^https?:\/\//i.test(url);
rules.image = (tokens, index) => escapeHtml(t('[image: {0}]', tokens[index]?.content ?? ''));
rules.link_open = (tokens, index) => {
  // The address is the tooltip, since the text of a link can claim anything.
  const href = escapeHtml(String(tokens[index]?.attrGet('href') ?? ''));
  return `<a href="${href}" title="${href}">`;
};
rules.fence = (...args) =>
  `<div class="code">${fence?.(...args).replace('<pre', '<pre tabindex="0"') ?? ''}` +
  `<button class="icon codicon codicon-copy" data-copy aria-label="${t('Copy')}" title="${t('Copy')}"></button></div>`;
rules.code_inline = (tokens, index) => {
  const text = tokens[index]?.content ?? '';
  const [, path, line = '1'] = (text.length < 500 && LOCATION.exec(text)) || [];
  const code = `<code>${escapeHtml(text)}</code>`;
  return path ? `<button class="location" data-path="${escapeHtml(path)}" data-line="${line}">${code}</button>` : code;
};

export function renderMarkdown(text: string): string {
  return parser.render(text);
}
