// The host writes English, since the log stores its text and the model reads it. These translate it as it is shown.
import { t } from '@vscode/l10n';
import { HOST_SENTENCES, HOST_TITLES } from './host-templates';

const MAX_LENGTH = 2000;

/** A reason, a failure or a single term in the user's language. Text that no template fits stays as it is. */
export function hostText(text: string): string {
  return translate(text, HOST_SENTENCES);
}

/** The same for the title of a call. */
export function hostTitle(title: string): string {
  return translate(title, HOST_TITLES);
}

function translate(text: string, templates: readonly string[]): string {
  if (text.length > MAX_LENGTH) return text;
  const whole = templates === HOST_SENTENCES ? t(text) : text;
  if (whole !== text) return whole;
  for (const template of templates) {
    const values = t(template) !== template && valuesIn(text, template);
    if (values) return t(template, values);
  }
  return text;
}

/** A numbered placeholder holds data, which is kept to the letter. A named one holds more of the host's text. */
function valuesIn(text: string, template: string): Record<string, string> | undefined {
  const [start = '', ...rest] = template.split(/\{(\w+)\}/);
  if (!text.startsWith(start)) return undefined;
  const found: [string, string][] = [];
  let at = start.length;
  for (let index = 0; index < rest.length; index += 2) {
    const [name = '', next = ''] = rest.slice(index);
    const end = index + 2 === rest.length ? text.length - next.length : text.indexOf(next, at);
    if (end <= at || !text.startsWith(next, end)) return undefined;
    found.push([name, text.slice(at, end)]);
    at = end + next.length;
  }
  if (at < text.length) return undefined;
  const values = found.map(([name, value]) => [name, /^\d/.test(name) ? value : hostText(value)] as const);
  // `"{0}" {does}.` fits any sentence that starts with a quotation, so it is used only if `does` has a translation.
  return values.some(([name, value]) => name === 'does' && text.includes(value))
    ? undefined
    : Object.fromEntries(values);
}
