// What a command finds in its environment.
import { accessSync, constants, statSync } from 'node:fs';
import path from 'node:path';

export type Variables = Record<string, string>;

const SECRET_NAME =
  /(^|_)(KEYS?|PASS|PAT|AUTH|COOKIE|DSN)($|_)|_PWD$|APIKEY|TOKEN($|_)|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL/i;
const HARMLESS_NAME = /^(GIT_CONFIG_KEY_\d+|SSH_AUTH_SOCK|COREPACK_INTEGRITY_KEYS)$/;
const URL_PASSWORD = /(:\/\/)[^/@\s]*:[^/@\s]+@/g;
/** These belong to the editor's own processes; its askpass helper would hand out the user's git credentials. */
const HOST_ONLY = /^(VSCODE_|ELECTRON_|BELAY_|CODE_SERVER_|NODE_CHANNEL_|(GIT|SSH)_ASKPASS$|(OLD)?PWD$|_$)/;

/** No pager, editor or password prompt can wait for a person who is not there. */
const UNATTENDED: Variables = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GH_PAGER: 'cat',
  MANPAGER: 'cat',
  SYSTEMD_PAGER: 'cat',
  AWS_PAGER: '',
  EDITOR: 'true',
  VISUAL: 'true',
  GIT_EDITOR: 'true',
  GIT_SEQUENCE_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  GH_PROMPT_DISABLED: '1',
  DEBIAN_FRONTEND: 'noninteractive',
  PYTHONUNBUFFERED: '1',
  NO_UPDATE_NOTIFIER: '1',
  npm_config_update_notifier: 'false',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
  TERM: 'dumb',
};

/** Drops each variable that is named like a credential, and the password of each URL. */
function withoutSecrets(variables: Variables): Variables {
  return Object.fromEntries(
    Object.entries(variables)
      .filter(([name]) => HARMLESS_NAME.test(name) || !SECRET_NAME.test(name))
      .map(([name, value]) => [name, value.replace(URL_PASSWORD, '$1')]),
  );
}

export function commandVariables(user: Variables): Variables {
  const own = Object.entries(withoutSecrets(user)).filter(([name]) => !HOST_ONLY.test(name));
  return { ...Object.fromEntries(own), ...UNATTENDED };
}

/** The absolute folders of `PATH`. */
export function searchPath(variables: Variables): string[] {
  return (variables.PATH ?? variables.Path ?? '').split(path.delimiter).filter((folder) => path.isAbsolute(folder));
}

export function findProgram(name: string, folders: readonly string[]): string | undefined {
  return folders
    .map((folder) => path.join(folder, name))
    .find((file) => {
      try {
        accessSync(file, constants.X_OK);
        return statSync(file).isFile();
      } catch {
        return false;
      }
    });
}
