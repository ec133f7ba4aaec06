// All that a server will get, fixed before the user is asked, and then turned into what a connection needs.
import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { parse } from 'dotenv';
import type { Environment } from '../../protocol/environment';
import { codeOf, messageOf } from '../../protocol/errors';
import type { Launch } from '../../shell/process-tree';
import { sha256, stampOf } from '../../store/files';
import type { Input } from '../access';
import { printable } from '../printable';
import { isWebAddress, type LocalEntry, type RemoteEntry } from './entry';
import type { ServerRules } from './rules';
import { describePlace, type ServerConfig } from './sources';
import { expand, expandHome, inputIds, SetupError, type Values } from './variables';

const MAX_ENV_FILE_BYTES = 64 * 1024;
const DIALOG = { rows: 28, columns: 55 };
const MIN_SECRET_LENGTH = 8;
const CREDENTIAL = /secret|token|passw|credential|authorization|cookie|(^|[_-]|api)(key|pat)$/i;
/** What any program needs to find its tools and reach the network. All else must be named in the entry. */
const INHERITED = new RegExp(
  '^(PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|LANG|LC_\\w+|TMPDIR|XDG_\\w+|(WAYLAND_)?DISPLAY|(HTTPS?|NO)_PROXY|' +
    'NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|PATHEXT|COMSPEC|SYSTEM(ROOT|DRIVE)|TE?MP|(LOCAL)?APPDATA|' +
    'USER(NAME|PROFILE)|HOME(DRIVE|PATH)|PROGRAM(FILES|DATA)|PROCESSOR_ARCHITECTURE)$',
  'i',
);

const SANDBOXES: Record<ServerRules['sandbox'], string> = {
  off: 'none: it runs with all your rights',
  network: 'writes only in the workspace, and can use the network',
  on: 'writes only in the workspace, and has no network',
  'read-only': 'cannot write the workspace, and has no network',
};

export interface Stamped {
  path: string;
  stamp: string;
}

export class EnvFileError extends SetupError {
  constructor(
    message: string,
    readonly envFile: Stamped,
  ) {
    super(message);
  }
}

export interface Plan {
  config: ServerConfig;
  sandbox: ServerRules['sandbox'];
  /** `key` is bound to the defining folder, so that no other workspace can name the value. */
  inputs: (Input & { key: string })[];
  envFile?: Stamped & { variables: Record<string, string> };
  /** Consent holds only while this is the same. */
  fingerprint: string;
}

type Place = Pick<Environment, 'roots' | 'assets'>;
export type Remote = RemoteEntry & { tokenKey: string };
export type Target = { transport: 'stdio'; launch: Launch } | Remote;

/** Throws a `SetupError`. */
export function makePlan(config: ServerConfig, rules: ServerRules, place: Place, env: Values['env']): Plan {
  const { entry, root } = config;
  const pluginFolder = config.plugin?.folder;
  const owner = pluginFolder ?? root?.path;
  const inputs = inputIds(JSON.stringify(entry)).map((id) => ({
    ...(config.inputs.find((input) => input.id === id) ?? { id, password: true }),
    key: `mcp.input.${sha256(JSON.stringify([owner, id]))}`,
  }));
  const values = { ...place, root: root ?? place.roots[0], pluginFolder, env, inputs: new Map() };
  const file = entry.envFile && path.resolve(values.root.path, expandHome(expand(entry.envFile, values)));
  const envFile = file ? readEnvFile(file) : undefined;
  const sandbox = entry.transport === 'stdio' ? rules.sandbox : 'off';
  const fingerprint = sha256(JSON.stringify([entry, owner, inputs, file, envFile?.variables, sandbox]));
  return { config, sandbox, inputs, envFile, fingerprint };
}

/** Variables stay as written, so that the user sees which of their own the server is given. */
export function describePlan({ config, sandbox, inputs, envFile }: Plan, rules: ServerRules): string {
  const { entry } = config;
  const pairs = (record: Record<string, string | null>, sign: string): string[] =>
    Object.entries(record).map(([name, value]) => `${name}${sign}${value ?? '(removed)'}`);
  const lines = [`Defined in: ${describePlace(config.place)}`];
  if (config.plugin) lines.push(`Plugin: ${config.plugin.name}, in ${config.plugin.folder}`);
  if (entry.transport === 'stdio') {
    lines.push(`Command: ${commandLine(entry)}`, `Folder: ${entry.cwd ?? config.root?.path ?? '${workspaceFolder}'}`);
    lines.push(...pairs(entry.env, '=').map((pair) => `Variable: ${pair}`));
    lines.push('Inherited variables: PATH, HOME, and those for locale, display, proxy and certificates');
    lines.push(`Sandbox: ${SANDBOXES[sandbox]}`);
  } else {
    const { url, headers, oauth, authProvider } = entry;
    const scopes = (authProvider ?? oauth)?.scopes?.join(' ') ?? 'those that the server names';
    lines.push(`URL: ${url}`, ...pairs(headers, ': ').map((pair) => `Header: ${pair}`));
    lines.push(`Sign-in: ${authProvider ? `your "${authProvider.id}" account` : 'OAuth, if the server asks for it'}`);
    lines.push(`Scopes: ${scopes || 'none'}`);
    if (oauth?.clientId) lines.push(`OAuth client: ${oauth.clientId}`);
    if (oauth?.clientSecret) lines.push(`OAuth client secret: ${oauth.clientSecret}`);
  }
  if (envFile) {
    const variables = Object.entries(envFile.variables);
    // A value that becomes part of the command or the address is shown, whatever it is called.
    const uses = JSON.stringify({ ...entry, headers: undefined });
    const hidden = (name: string): boolean => CREDENTIAL.test(name) && !uses.includes(name);
    lines.push(`envFile: ${envFile.path}`);
    lines.push(...variables.map(([name, value]) => `From envFile: ${name}=${hidden(name) ? '••••' : value}`));
  }
  lines.push(...inputs.map(({ id, description }) => `Input: ${id}${description ? ` (${description})` : ''}`));
  lines.push(`Trust level: ${rules.trust}`);
  return lines.map((line) => printable(line).replaceAll('\n', '\\n')).join('\n');
}

/** Whether a dialog on a small screen shows all of `text`, wrapped, without scrolling. */
export function fitsDialog(text: string): boolean {
  const rows = text.split('\n').reduce((sum, line) => sum + Math.max(1, Math.ceil(line.length / DIALOG.columns)), 0);
  return rows <= DIALOG.rows;
}

export function commandLine({ command, args }: LocalEntry): string {
  return [command, ...args].map((word) => (/^[^\s"']+$/.test(word) ? word : JSON.stringify(word))).join(' ');
}

/** `secrets` are the credentials among the values, to be masked should the server repeat them. */
export function fillPlan(
  plan: Plan,
  place: Place,
  env: Values['env'],
  inputs: ReadonlyMap<string, string>,
): { target: Target; secrets: string[]; unset: string[] } {
  const { entry, root = place.roots[0], name } = plan.config;
  const secrets: string[] = [];
  const unset: string[] = [];
  const note = (key: string, value: string | null | undefined): void => {
    if (value && CREDENTIAL.test(key)) secrets.push(value.replace(/^(Bearer|Basic|token) /i, ''));
  };
  for (const { id, password } of plan.inputs) note(password ? 'password' : id, inputs.get(id));
  const onUse = (key: string, value?: string): void => (value === undefined ? void unset.push(key) : note(key, value));
  const values: Values = {
    ...place,
    root,
    pluginFolder: plan.config.plugin?.folder,
    env: { ...env, ...plan.envFile?.variables },
    inputs,
    onUse,
  };
  const fill = (text: string): string => expand(text, values);
  const fillAll = (record: Record<string, string | null>): Record<string, string | null> =>
    Object.fromEntries(Object.entries(record).map(([key, value]) => [key, value && fill(value)]));
  const present = (record: Record<string, string | null | undefined>): Record<string, string> => {
    for (const [key, value] of Object.entries(record)) note(key, value);
    return Object.fromEntries(Object.entries(record).filter((pair): pair is [string, string] => pair[1] != null));
  };

  let target: Target;
  if (entry.transport === 'stdio') {
    const inherited = Object.fromEntries(Object.entries(env).filter(([key]) => INHERITED.test(key)));
    const launch = {
      file: expandHome(fill(entry.command)),
      args: entry.args.map((word) => expandHome(fill(word))),
      cwd: path.resolve(root.path, expandHome(fill(entry.cwd ?? '.'))),
      env: present({ ...inherited, ...plan.envFile?.variables, ...fillAll(entry.env) }),
    };
    target = { transport: 'stdio', launch };
  } else {
    const url = fill(entry.url);
    if (!isWebAddress(url)) throw new SetupError(`${entry.url} does not give an http or https address.`);
    const { username, password, searchParams } = new URL(url);
    if (username || password) throw new SetupError('Its "url" has a user or password. Give an Authorization header.');
    searchParams.forEach((value, key) => note(key, value));
    const headers = present(fillAll(entry.headers));
    for (const [key, value] of Object.entries(headers)) {
      if (/[^\t -~\x80-\xff]/.test(value.trim()))
        throw new SetupError(`The header ${key} has a character that HTTP cannot carry.`);
    }
    const { clientId, clientSecret } = entry.oauth ?? {};
    const oauth = {
      ...entry.oauth,
      ...present(fillAll({ clientId: clientId ?? null, clientSecret: clientSecret ?? null })),
    };
    const tokenKey = `mcp.oauth.${sha256(JSON.stringify([plan.config.plugin?.folder ?? plan.config.root?.path, name, url, oauth]))}`;
    target = { ...entry, url, headers, oauth, tokenKey };
  }
  return { target, secrets: secrets.filter((secret) => secret.length >= MIN_SECRET_LENGTH), unset };
}

function readEnvFile(file: string): NonNullable<Plan['envFile']> {
  const read = { path: file, stamp: stampOf(file) };
  let bytes;
  try {
    const stats = statSync(file);
    if (!stats.isFile() || stats.size > MAX_ENV_FILE_BYTES) throw new Error('it is not a file of at most 64 KB');
    bytes = readFileSync(file);
  } catch (error) {
    const cause = codeOf(error) === 'ENOENT' ? 'it does not exist' : messageOf(error);
    throw new EnvFileError(`Belay cannot read the envFile ${file}: ${cause}.`, read);
  }
  const encoding =
    bytes[0] === 0xff || bytes[1] === 0 ? 'utf-16le' : bytes[0] === 0xfe || bytes[0] === 0 ? 'utf-16be' : 'utf-8';
  // Node's own parser takes a line of spaces for the start of the next name.
  return { ...read, variables: parse(new TextDecoder(encoding).decode(bytes)) };
}
