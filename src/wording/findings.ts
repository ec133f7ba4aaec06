import { t } from '@vscode/l10n';
import type { Severity } from '../protocol/errands';

export function describeSeverity(severity: Severity): string {
  return { high: t('High'), medium: t('Medium'), low: t('Low') }[severity];
}
