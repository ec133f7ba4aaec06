// The model for summaries and delegates: from the `--side-*` flags, else from belay.sideModel.
import { attempt } from '../common/errors';
import { addressOf, endpointOf, type Endpoint } from '../models/endpoint';
import { openModel, type Opened } from '../models/open';
import { VSCODE } from '../models/presets';
import { readSideChoice, SetupError, sideSettings, type ModelSettings, type SideChoice } from '../models/settings';
import type { Check } from '../protocol/doctor';
import type { Model } from '../protocol/model';
import { positiveInteger, UsageError, type Invocation } from './command';
import { checkOf, settingsOf } from './model';

/** Opens the model when it is first needed. Wrong flags throw a `UsageError` at once; a wrong setting stops no run. */
export function cliSideModel(invocation: Invocation): () => Promise<Model | undefined> {
  const flagged = flaggedChoice(invocation);
  try {
    if (flagged) sideEndpoint(settingsOf(invocation), flagged);
  } catch (error) {
    throw error instanceof SetupError ? new UsageError(`--side-model: ${error.message}`) : error;
  }
  let opening: Promise<Model | undefined> | undefined;
  return () => (opening ??= openSideModel(invocation).then((opened) => opened?.model));
}

export async function sideModelChecks(invocation: Invocation): Promise<Check[]> {
  const name = 'side model';
  try {
    const opened = await openSideModel(invocation);
    return opened ? [await checkOf(opened, invocation.signal, { name, flag: '--side-' })] : [];
  } catch (error) {
    if (!(error instanceof SetupError || error instanceof UsageError)) throw error;
    return [{ name, ok: false, detail: error.message, remedy: 'Correct belay.sideModel, or the --side-* flags.' }];
  }
}

/** `undefined` when there is none. */
async function openSideModel(invocation: Invocation): Promise<(Opened & { endpoint: Endpoint }) | undefined> {
  const { options, environment, signal } = invocation;
  const choice =
    flaggedChoice(invocation) ?? (options['side-model'] === '' ? undefined : readSideChoice(environment.settings));
  if (!choice) return undefined;
  const main = settingsOf(invocation);
  const endpoint = sideEndpoint(main, choice);
  return { ...(await openModel(endpoint, sideSettings(main, choice), signal)), endpoint };
}

function flaggedChoice({ options }: Invocation): SideChoice | undefined {
  const { 'side-model': name, 'side-provider': provider, 'side-base-url': baseUrl } = options;
  const contextWindow = positiveInteger('side-context-window', options['side-context-window']);
  if (name) return { name, provider, baseUrl, contextWindow };
  if (provider ?? baseUrl ?? contextWindow) throw new UsageError('Name the side model with --side-model.');
  return undefined;
}

/** The main model's key goes only to the main model's URL, and a provider's variable only to the provider's own. */
function sideEndpoint(main: ModelSettings, choice: SideChoice): Endpoint {
  const settings = sideSettings(main, choice);
  if (settings.provider === VSCODE) throw new SetupError("VS Code's language models work only in the editor.");
  const { preset, bases } = addressOf(settings);
  const usual = attempt(() => addressOf(main));
  const variables = [
    'BELAY_SIDE_API_KEY',
    ...(usual?.bases[0] === bases[0]
      ? ['BELAY_API_KEY', usual.preset.keyVariable]
      : [settings.baseUrl ? undefined : preset.keyVariable]),
  ].filter((name) => name !== undefined);
  const key = variables.map((name) => process.env[name]).find(Boolean);
  return endpointOf(settings, key, `Put the key in ${variables.join(' or ')}.`);
}
