import * as vscode from 'vscode';
import { attempt } from '../../common/errors';
import { OTHER, presetOf, VSCODE } from '../../models/presets';
import type { Choice } from '../../models/settings';
import { recentChoices, sameChoice, saveChoice } from './choices';
import { keyName, withStoredKey } from './keys';
import type { EditorModels } from './models';
import { askEditorModel, askModel } from './prompts';
import { setUpModel } from './set-up';

type Item = vscode.QuickPickItem & { run?: () => unknown };

/** The next step of the conversation goes to the model that is picked. */
export async function switchModel(extension: vscode.ExtensionContext, models: EditorModels): Promise<void> {
  if (!models.label()) return setUpModel(extension, models);
  const current = models.settings();
  const save = (choice: Choice): Promise<void> => models.change(() => saveChoice(extension, models.settings(), choice));
  const another = async (): Promise<void> => {
    const name = await (current.provider === VSCODE
      ? askEditorModel()
      : askModel(await withStoredKey(current, extension.secrets)));
    if (name) await save({ ...current, name });
  };
  const others = recentChoices(extension).filter((choice) => !sameChoice(choice, current));
  const items: Item[] = [
    { label: `$(check) ${current.name ?? ''}`, description: placeOf(current) },
    ...others.map((choice) => ({ label: choice.name ?? '', description: placeOf(choice), run: () => save(choice) })),
    { label: '', kind: vscode.QuickPickItemKind.Separator },
    { label: `$(list-selection) ${vscode.l10n.t('Another model from {0}…', placeOf(current))}`, run: another },
    { label: `$(add) ${vscode.l10n.t('Set up a provider…')}`, run: () => setUpModel(extension, models) },
  ];
  // There is no key where the settings name no valid endpoint.
  const stored = attempt(() => keyName(current));
  if (stored && (await extension.secrets.get(stored))) {
    items.push({
      label: `$(trash) ${vscode.l10n.t('Forget the key for {0}', placeOf(current))}`,
      run: () => extension.secrets.delete(stored),
    });
  }
  await (
    await vscode.window.showQuickPick(items, {
      title: vscode.l10n.t('Switch Model'),
      placeHolder: vscode.l10n.t('Switch to a model'),
    })
  )?.run?.();
}

function placeOf({ provider, baseUrl }: Choice): string {
  if (provider === VSCODE) return 'VS Code';
  const preset = presetOf(provider) ?? OTHER;
  return preset === OTHER && baseUrl ? baseUrl.replace(/^\w+:\/\/|[/?].*/g, '') : preset.label;
}
