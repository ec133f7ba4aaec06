// The questions of set-up. Each resolves to `undefined` when the user leaves it.
import * as vscode from 'vscode';
import { messageOf } from '../../common/errors';
import { listModels, type ListedModel } from '../../models/discovery';
import { addressOf, cleanKey, type Endpoint } from '../../models/endpoint';
import { PRESETS, VSCODE, type Preset } from '../../models/presets';
import { withoutLinks } from '../panel/view';
import { editorModelName } from './language-model';

const LINE = 80;
const FORM = { title: vscode.l10n.t('Set Up a Model'), ignoreFocusOut: true };

export async function askProvider(): Promise<Preset | typeof VSCODE | undefined> {
  const items: (vscode.QuickPickItem & { provider: Preset | typeof VSCODE })[] = [
    {
      label: vscode.l10n.t('VS Code language models'),
      description: vscode.l10n.t('GitHub Copilot and others; no key'),
      provider: VSCODE,
    },
    ...PRESETS.map((provider) => ({
      label: provider.label,
      description: provider.selfHosted && provider.baseUrl ? vscode.l10n.t('on your own machine') : undefined,
      provider,
    })),
  ];
  return (await vscode.window.showQuickPick(items, { ...FORM, placeHolder: vscode.l10n.t('Choose a provider') }))
    ?.provider;
}

function problemOf(check: () => unknown): string | undefined {
  try {
    check();
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

export async function askUrl(preset: Preset, value: string | undefined): Promise<string | undefined> {
  const url = await vscode.window.showInputBox({
    ...FORM,
    prompt: vscode.l10n.t('Base URL of the endpoint'),
    placeHolder: preset.id === 'azure' ? 'https://RESOURCE.openai.azure.com' : 'https://example.com/v1',
    value: value ?? preset.baseUrl,
    validateInput: (baseUrl) => problemOf(() => addressOf({ provider: preset.id, baseUrl })),
  });
  return url?.trim();
}

/** Empty when the user keeps the stored key, or has none. */
export async function askKey(host: string, stored: boolean): Promise<string | undefined> {
  const text = await vscode.window.showInputBox({
    ...FORM,
    prompt: vscode.l10n.t("API key for {0}. It is kept in VS Code's secret storage, and sent only there.", host),
    placeHolder: stored
      ? vscode.l10n.t('Leave empty to keep the stored key')
      : vscode.l10n.t('Leave empty if the endpoint needs no key'),
    password: true,
    validateInput: (key) => problemOf(() => cleanKey(key)),
  });
  return text === undefined ? undefined : (cleanKey(text) ?? '');
}

/** Lists the server's models while the user may already type a name, which need not be among them. */
export function askModel(endpoint: Endpoint): Promise<string | undefined> {
  const pick = Object.assign(vscode.window.createQuickPick(), FORM, {
    placeholder: vscode.l10n.t('Loading the models…'),
    busy: true,
  });
  const closed = new AbortController();
  let listed: vscode.QuickPickItem[] = [];
  const show = (): void => {
    const label = pick.value.trim();
    const typed = label && !listed.some((item) => item.label.toLowerCase().includes(label.toLowerCase()));
    pick.items = typed ? [...listed, { label, description: vscode.l10n.t('Use this name'), alwaysShow: true }] : listed;
  };
  void listModels(endpoint, closed.signal).then((listing) => {
    if (closed.signal.aborted) return;
    if (listing.kind === 'listed') listed = listing.models.map(itemOf).sort((a, b) => a.label.localeCompare(b.label));
    const problem = listing.kind === 'failed' ? listing.error.message : vscode.l10n.t('The server lists no models.');
    pick.placeholder = listed.length
      ? vscode.l10n.t('Choose a model, or type its name')
      : vscode.l10n.t("Type the model's name. {0}", problem);
    pick.busy = false;
    show();
  });
  return new Promise((resolve) => {
    pick.onDidChangeValue(show);
    pick.onDidAccept(() => {
      const name = pick.selectedItems[0]?.label ?? pick.value.trim();
      if (!name) return;
      resolve(name);
      pick.hide();
    });
    pick.onDidHide(() => {
      resolve(undefined);
      closed.abort();
      pick.dispose();
    });
    pick.show();
  });
}

function itemOf({ name, window }: ListedModel): vscode.QuickPickItem {
  return { label: name, description: window ? vscode.l10n.t('{0} tokens', window.toLocaleString('en')) : undefined };
}

export async function askEditorModel(): Promise<string | undefined> {
  const models = await vscode.lm.selectChatModels();
  if (!models.length) {
    throw new Error(
      vscode.l10n.t('VS Code offers no language models. Sign in to GitHub Copilot, or choose another provider.'),
    );
  }
  const items = models.map((model) => ({
    label: model.name,
    description: vscode.l10n.t('{0}, {1} tokens', model.vendor, model.maxInputTokens.toLocaleString('en')),
    name: editorModelName(model),
  }));
  return (await vscode.window.showQuickPick(items, { ...FORM, placeHolder: vscode.l10n.t('Choose a model') }))?.name;
}

export async function askAfterFailure<Item extends vscode.QuickPickItem>(
  message: string,
  items: Item[],
): Promise<Item | undefined> {
  // A quick pick has room for one line, so a longer message also stands in a notification.
  if (message.length > LINE) void vscode.window.showErrorMessage(withoutLinks(message));
  const options = { ...FORM, title: vscode.l10n.t('The connection test failed'), placeHolder: message };
  return vscode.window.showQuickPick(items, options);
}
