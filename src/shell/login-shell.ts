import { randomUUID } from 'node:crypto';
import os from 'node:os';
import path from 'node:path';
import { attempt } from '../common/errors';
import { spawnTree } from './process-tree';
import { searchPath, type Variables } from './variables';

const TIMEOUT_MS = 5_000;
const MAX_OUTPUT = 4 << 20;

export interface UserEnvironment {
  variables: Variables;
  /** Why the login shell's variables are missing. */
  problem?: string;
}

/**
 * An editor that was started from an icon lacks what the user's profile sets, so their login shell is asked.
 * What this process inherited wins, since it may be an activated virtual environment.
 */
export async function userEnvironment(
  inherited: Variables,
  signal: AbortSignal,
  timeoutMs = TIMEOUT_MS,
): Promise<UserEnvironment> {
  if (process.platform === 'win32') return { variables: inherited };
  const shell = inherited.SHELL || (attempt(() => os.userInfo().shell) ?? '/bin/sh');
  const login = await askShell(shell, inherited, signal, timeoutMs);
  if (typeof login === 'string') return { variables: inherited, problem: `The login shell ${shell} ${login}.` };
  const folders = searchPath(login);
  const added = searchPath(inherited).filter((folder) => !folders.includes(folder));
  const complete = folders.every((folder) => searchPath(inherited).includes(folder));
  const PATH = [...new Set(complete ? searchPath(inherited) : [...added, ...folders])].join(path.delimiter);
  return { variables: { ...login, ...inherited, PATH } };
}

/** The variables, or what went wrong. Marks set them apart from whatever the profile prints. */
function askShell(file: string, env: Variables, signal: AbortSignal, timeoutMs: number): Promise<Variables | string> {
  const mark = randomUUID();
  const script = `echo ${mark}; /usr/bin/env -0; echo ${mark}`;
  const args = /csh$/.test(file) ? ['-ic', script] : ['-i', '-l', '-c', script];
  const tree = spawnTree({ file, args, cwd: '/', env }, ['ignore', 'pipe', 'ignore']);
  return new Promise((resolve) => {
    const settle = (outcome: Variables | string): void => {
      clearTimeout(timer);
      tree.child.stdout?.destroy();
      resolve(outcome);
    };
    const giveUp = (why: string): void => {
      settle(why);
      // Asked first, so that a profile which is halfway can remove its locks.
      void tree.end();
    };
    const timer = setTimeout(() => giveUp(`gave no answer in ${timeoutMs / 1000} s`), timeoutMs);
    signal.addEventListener('abort', () => giveUp('was stopped'), { once: true });
    tree.child.on('error', (error) => giveUp(`could not start: ${error.message}`));
    tree.child.on('close', () => {
      settle('ended without listing its variables');
      // What a profile starts, such as an agent for keys, is the user's own.
      tree.forget();
    });
    let text = '';
    tree.child.stdout?.setEncoding('utf8').on('data', (chunk: string) => {
      text += chunk;
      const [, listing, after] = text.split(`${mark}\n`);
      if (listing !== undefined && after !== undefined) settle(parseListing(listing));
      else if (text.length > MAX_OUTPUT) giveUp('printed too much');
    });
  });
}

function parseListing(listing: string): Variables {
  const pairs = listing.split('\0').map((entry) => /^([^=]+)=(.*)$/s.exec(entry));
  return Object.fromEntries(pairs.flatMap((pair) => (pair?.[1] ? [[pair[1], pair[2] ?? '']] : [])));
}
