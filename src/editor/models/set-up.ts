import * as vscode from 'vscode';
import { addressOf } from '../../models/endpoint';
import { openModel, testConnection, type Opened } from '../../models/open';
import { VSCODE, type Preset } from '../../models/presets';
import type { Choice } from '../../models/settings';
import { hostText } from '../../wording/host-text';
import { withoutLinks } from '../panel/view';
import { saveChoice } from './choices';
import { keyName, withKey } from './keys';
import { openEditorModel } from './language-model';
import type { EditorModels } from './models';
import { askAfterFailure, askEditorModel, askKey, askModel, askProvider, askUrl } from './prompts';

type Question = 'url' | 'key' | 'model';
/** Makes the model the main one, or the one for side work. */
export type Save = (choice: Choice) => Promise<void>;

const SAVE_ANYWAY = { label: vscode.l10n.t('Save anyway'), questions: undefined };
const NEXT: { label: string; questions?: Question[] }[] = [
  { label: vscode.l10n.t('Try again'), questions: [] },
  { label: vscode.l10n.t('Change the key'), questions: ['key'] },
  { label: vscode.l10n.t('Change the model'), questions: ['model'] },
  { label: vscode.l10n.t('Change the URL'), questions: ['url', 'key', 'model'] },
  SAVE_ANYWAY,
];

/** Provider, URL, key, model, connection test. Nothing is saved until the end. */
export async function setUpModel(
  extension: vscode.ExtensionContext,
  models: EditorModels,
  save: Save = (choice) => saveChoice(extension, models.settings(), choice),
): Promise<void> {
  const provider = await askProvider();
  if (provider === VSCODE) await setUpEditorModel(models, save);
  else if (provider) await setUpEndpoint(extension, models, provider, save);
}

async function setUpEditorModel(models: EditorModels, save: Save): Promise<void> {
  const name = await askEditorModel();
  if (!name) return;
  // The test also brings up VS Code's request for consent now, rather than in the first task.
  const { problem, success } = await test(name, async () => ({
    model: await openEditorModel({ name }),
    windowFrom: 'server',
  }));
  if (problem && !(await askAfterFailure(problem, [SAVE_ANYWAY]))) return;
  await models.change(() => save({ provider: VSCODE, name }));
  if (success) void vscode.window.showInformationMessage(withoutLinks(success));
}

async function setUpEndpoint(
  extension: vscode.ExtensionContext,
  models: EditorModels,
  preset: Preset,
  save: Save,
): Promise<void> {
  const current = models.settings();
  const choice: Choice = { provider: preset.id, baseUrl: current.provider === preset.id ? current.baseUrl : undefined };
  const ownUrl = preset.selfHosted || !preset.baseUrl || choice.baseUrl;
  let questions: Question[] | undefined = ownUrl ? ['url', 'key', 'model'] : ['key', 'model'];
  let key: string | undefined;
  let success: string | undefined;
  while (questions) {
    if (questions.includes('url')) {
      if (!(choice.baseUrl = await askUrl(preset, choice.baseUrl))) return;
    }
    if (questions.includes('key')) {
      const stored = await extension.secrets.get(keyName(choice));
      const typed = await askKey(new URL(addressOf(choice).bases[0]).host, !!stored);
      if (typed === undefined) return;
      key = typed || stored;
    }
    const settings = { ...current, ...choice, contextWindow: undefined };
    const endpoint = withKey(settings, key);
    const name = (choice.name = questions.includes('model') ? await askModel(endpoint) : choice.name);
    if (!name) return;
    const result = await test(name, (signal) => openModel(endpoint, { ...settings, name }, signal));
    success = result.success;
    if (!result.problem) break;
    const next = await askAfterFailure(result.problem, NEXT);
    if (!next) return;
    questions = next.questions;
  }
  await models.change(async () => {
    if (key) await extension.secrets.store(keyName(choice), key);
    await save(choice);
  });
  if (success) void vscode.window.showInformationMessage(withoutLinks(success));
}

function test(
  name: string,
  open: (signal: AbortSignal) => Promise<Opened>,
): Thenable<{ problem?: string; success?: string }> {
  const options = {
    location: vscode.ProgressLocation.Notification,
    title: vscode.l10n.t('Testing {0}…', name),
    cancellable: true,
  };
  return vscode.window.withProgress(options, async (_, token) => {
    const cancelled = new AbortController();
    token.onCancellationRequested(() => cancelled.abort());
    const { model, windowFrom } = await open(cancelled.signal);
    const error = await testConnection(model, cancelled.signal);
    if (error) return { problem: hostText(error.message) };
    const tokens = model.window.toLocaleString('en');
    const window =
      windowFrom === 'server' || windowFrom === 'catalogue'
        ? vscode.l10n.t('Its context window is {0} tokens.', tokens)
        : vscode.l10n.t(
            'Belay assumes a context window of {0} tokens; belay.model.contextWindow sets another.',
            tokens,
          );
    return { success: vscode.l10n.t('Connected to {0}. {1}', name, window) };
  });
}
