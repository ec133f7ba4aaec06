import { config, t, type l10nJsonFormat } from '@vscode/l10n';
import type { ComponentChild } from 'preact';

// The page carries the editor's bundle, so `t` works in a module's top-level constants too.
config({ contents: JSON.parse(document.getElementById('l10n')?.textContent ?? '{}') as l10nJsonFormat });

export { t };

/** Puts elements into a sentence's placeholders, wherever the translation has them. */
export function fill(sentence: string, ...values: ComponentChild[]): ComponentChild[] {
  return sentence.split(/\{(\d+)\}/).map((piece, index) => (index % 2 ? values[Number(piece)] : piece));
}
