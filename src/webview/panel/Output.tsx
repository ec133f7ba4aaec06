import type { JSX } from 'preact';
import { t } from '../l10n';

const MAX_DIFF_LINES = 400;
const LINE_KINDS: [RegExp, string][] = [
  [/^(\+\+\+ |--- |@@)/, 'muted'],
  [/^\+/, 'added'],
  [/^-/, 'removed'],
];

export function Output({ text }: { text: string }): JSX.Element {
  return (
    <pre class="output" tabIndex={0} aria-live="off">
      {text}
    </pre>
  );
}

export function Diff({ text }: { text: string }): JSX.Element {
  const lines = text.trimEnd().split(/\r?\n/);
  return (
    <pre class="output diff" tabIndex={0}>
      {lines.slice(0, MAX_DIFF_LINES).map((line) => (
        <div class={LINE_KINDS.find(([pattern]) => pattern.test(line))?.[1]}>{line || ' '}</div>
      ))}
      {lines.length > MAX_DIFF_LINES && <div class="muted">{t('{0} more lines', lines.length - MAX_DIFF_LINES)}</div>}
    </pre>
  );
}
