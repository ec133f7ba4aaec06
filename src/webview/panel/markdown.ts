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
rules.code_inline = (tokens, index, _options, env) => {
  const text = tokens[index]?.content ?? '';
  const [, path, line = '1'] = locationIn(text, env?.files as readonly string[]) ?? [];
  const code = `<code>${escapeHtml(text)}</code>`;
  return path ? `<button class="location" data-path="${escapeHtml(path)}" data-line="${line}">${code}</button>` : code;
};

function locationIn(text: string, files: readonly string[]): RegExpExecArray | null {
  if (text.length >= 500) return null;
  const any = /^(.*?)(?::(\d+)(?:-\d+)?)?$/.exec(text);
  return any && files.includes(any[1] ?? '') ? any : LOCATION.exec(text);
}

/** `files` are known to be paths, even if they do not look it: `Makefile`, `data/sales 2024.csv`. */
export function renderMarkdown(text: string, files: readonly string[] = []): string {
  return parser.render(text, { files });
}
