import { config, t, type l10nJsonFormat } from '@vscode/l10n';

// The page carries the editor's bundle, so `t` works in a module's top-level constants too.
config({ contents: JSON.parse(document.getElementById('l10n')?.textContent ?? '{}') as l10nJsonFormat });

export { t };
