import * as vscode from 'vscode';
import { readProfiles } from '../../policy/profiles';
import type { Editor } from '../editor';

export async function pickProfile({ host, chat }: Editor): Promise<void> {
  const { profiles, problems } = readProfiles(host.settings);
  const mark = (name?: string): string => (name === chat.profile() ? 'current' : '');
  const edit = { label: '$(gear) Edit Profiles', detail: problems.join(' '), name: undefined };
  const items = [
    { label: 'No profile', description: mark(), detail: 'Every tool that the mode permits', name: undefined },
    ...[...profiles].map(([name, levels]) => {
      const facts = levels.flatMap(({ description, tools, maxRisk }) => [
        description,
        tools?.join(', '),
        maxRisk && `at most ${maxRisk}`,
      ]);
      return { label: name, description: mark(name), detail: facts.filter(Boolean).join(' · '), name };
    }),
    edit,
  ];
  const picked = await vscode.window.showQuickPick(items, { title: 'Which tools may the model use?' });
  if (picked === edit) await vscode.commands.executeCommand('workbench.action.openSettings', 'belay.profiles');
  else if (picked) chat.setProfile(picked.name);
}
