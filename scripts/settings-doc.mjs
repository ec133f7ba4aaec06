// Writes docs/settings.md from the manifest. A test holds the page to it.
import fs from 'node:fs';
import path from 'node:path';
import { format, resolveConfig } from 'prettier';
import { readManifest } from './manifest.mjs';
import { ROOT } from './setup.mjs';

export const PAGE = path.join(ROOT, 'docs', 'settings.md');

export async function settingsPage() {
  const { configuration, commands, menus } = readManifest().contributes;
  const hidden = new Set(menus.commandPalette.filter(({ when }) => when === 'false').map(({ command }) => command));
  const page = [
    '# Settings and commands',
    "The editor reads these from its own settings. The command line reads them from `settings.json` in `BELAY_HOME` (the user's level) and from the workspace's `.vscode/settings.json`. A setting marked _user only_ is ignored in a workspace, so that a cloned repository cannot widen access or choose where data goes.",
    '`node scripts/settings-doc.mjs` writes this page from `package.json` and `package.nls.json`.',
    '## Settings',
    ...Object.entries(configuration.properties).flatMap(describe),
    '## Commands',
    [
      '| Title | Id |\n|---|---|',
      ...commands
        .filter(({ command }) => !hidden.has(command))
        .map(({ title, command }) => `| ${title} | \`${command}\` |`),
    ].join('\n'),
  ];
  return format(page.join('\n\n'), { ...(await resolveConfig(PAGE)), filepath: PAGE });
}

function describe([name, setting]) {
  const text = (setting.markdownDescription ?? setting.description)
    .replace(/`#([\w.]+)#`/g, '`$1`')
    .replace(/\[([^\]]*)\]\(command:[^)]*\)/g, '$1');
  const facts = [
    setting.enum &&
      `One of ${setting.enum
        .filter(Boolean)
        .map((value) => `\`${value}\``)
        .join(', ')}.`,
    setting.default !== undefined && `Default: \`${JSON.stringify(setting.default)}\`.`,
    ['machine', 'application'].includes(setting.scope) && '_User only._',
  ];
  return [`### \`${name}\``, text, facts.filter(Boolean).join(' ')];
}

if (process.argv[1] === import.meta.filename) fs.writeFileSync(PAGE, await settingsPage());
