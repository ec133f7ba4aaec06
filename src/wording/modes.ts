import { t } from '@vscode/l10n';
import type { Mode } from '../protocol/decision';

export function describeModes(): Record<Mode, { name: string; meaning: string }> {
  return {
    'read-only': { name: t('Read-only'), meaning: t('Belay reads and searches, and changes nothing.') },
    review: {
      name: t('Review'),
      meaning: t('Each edit waits for you. Tests and builds run unasked where there is a sandbox.'),
    },
    auto: {
      name: t('Auto'),
      meaning: t('Edits land at once and can be undone. Network and destructive commands still ask.'),
    },
    staged: {
      name: t('Staged'),
      meaning: t('Belay edits and tests a private copy. Your files change when you accept.'),
    },
  };
}
