// Skills as slash commands, their faults in the Problems view, and the list of them.
import * as vscode from 'vscode';
import type { ConfigProblem } from '../mcp/config/sources';
import { skillCommands } from '../skills/command';
import type { Skill } from '../skills/discover';
import { missingFor } from '../skills/needs';
import type { Editor } from './editor';
import { reportErrors, withoutLinks } from './panel/view';
import { causeOf, markProblems } from './problem-marks';

/** Skills lie outside the workspace too, and in folders not yet made, where a watcher sees nothing. */
const POLL_MS = 3000;

interface Item extends vscode.QuickPickItem {
  target?: Pick<ConfigProblem, 'file' | 'line'>;
}

export function activateSkills(editor: Editor): void {
  const { extension, host } = editor;
  const warn = (text: string): void => void vscode.window.showWarningMessage(withoutLinks(text));
  editor.addComposerSource(skillCommands(host, warn));

  const diagnostics = vscode.languages.createDiagnosticCollection('belay-skills');
  let timer: NodeJS.Timeout | undefined;
  let marked: readonly ConfigProblem[] = [];
  async function refresh(): Promise<void> {
    const { problems } = await host.skills.scan();
    if (!timer || JSON.stringify(problems) === JSON.stringify(marked)) return;
    // A fault of a setting has no line to be marked on.
    for (const { file, text } of problems) if (!file && !marked.some((old) => old.text === text)) warn(text);
    markProblems((marked = problems), diagnostics);
  }
  timer = setInterval(() => void refresh(), POLL_MS);

  extension.subscriptions.push(
    diagnostics,
    vscode.commands.registerCommand('belay.showSkills', () => reportErrors(() => showSkills(editor))),
    { dispose: host.settings.onChange(() => void refresh()) },
    new vscode.Disposable(() => {
      clearInterval(timer);
      timer = undefined;
    }),
  );
}

async function showSkills({ host }: Editor): Promise<void> {
  const placeHolder = host.trusted()
    ? vscode.l10n.t('Open a skill. To use one, type / in the chat.')
    : vscode.l10n.t("Open a skill. The workspace's own are left out until you trust it.");
  const picked = await vscode.window.showQuickPick(itemsOf(host), { placeHolder, matchOnDetail: true });
  if (!picked) return;
  const { file, line = 1 } = picked.target ?? {};
  const selection = new vscode.Range(line - 1, 0, line - 1, 0);
  if (file) await vscode.window.showTextDocument(vscode.Uri.file(file), { selection });
  else await vscode.commands.executeCommand('workbench.action.openSettings', '@ext:belay.belay skills');
}

async function itemsOf(host: Editor['host']): Promise<Item[]> {
  const { skills, problems } = await host.skills.scan();
  const loaded = skills.map(async (skill): Promise<Item> => {
    // The list does not wait for a server that is starting.
    const missing = await missingFor(host, skill, AbortSignal.abort());
    return {
      label: missing.length ? `$(warning) ${skill.name}` : skill.name,
      description: originOf(skill),
      detail: missing.join(' ') || skill.description,
      target: { file: skill.file },
    };
  });
  const broken = problems.map(({ file, line, text }) => ({
    label: `$(error) ${file ? vscode.workspace.asRelativePath(file) : vscode.l10n.t('Settings')}`,
    detail: causeOf({ file, text }),
    target: { file, line },
  }));
  return [...(await Promise.all(loaded)), ...broken];
}

function originOf({ origin, plugin }: Skill): string {
  if (plugin) return vscode.l10n.t('from the plugin {0}', plugin.name);
  if (origin === 'workspace') return vscode.l10n.t('from this workspace');
  return origin === 'user' ? vscode.l10n.t('from your own folder') : vscode.l10n.t('included with Belay');
}
