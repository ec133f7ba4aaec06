import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { createLog } from '../../src/store/conversations';
import { openCheckpoints } from '../../src/undo/checkpoints';
import { changesOf } from '../../src/undo/history';
import { planRedo, planUndo } from '../../src/undo/plan';
import { restore } from '../../src/undo/restore';
import { openSnapshots } from '../../src/versions/snapshots';
import { diskWorkspace } from '../../src/workspace/disk';
import { testEnvironment } from './environment';

export function commandEffect(command, risk = {}) {
  return {
    kind: 'command',
    command,
    sandboxed: true,
    risk: { class: 'unknown', reason: '', parts: [], writesGit: false, ...risk },
  };
}

/** Real checkpoints over a temporary workspace, with a log to which calls are made by hand. */
export function checkpointed(options = {}, environment = testEnvironment(options)) {
  const root = environment.roots[0].path;
  const files = { ...environment, workspace: diskWorkspace(environment), snapshots: openSnapshots(environment) };
  const checkpoints = openCheckpoints(files);
  const log = createLog(environment);
  const at = (name) => path.join(root, name);
  const sh = (text) => execFileSync('bash', ['--norc', '-ec', text], { cwd: root, encoding: 'utf8', env: SHELL_ENV });
  let [calls, turns] = [0, 0];
  const nextTurn = () => log.append({ type: 'turn_started', turn: ++turns, mode: 'auto' });
  nextTurn();

  /** Resolves to the call's `files_changed` event, if it has one. */
  async function call(effects, action, signal = new AbortController().signal) {
    const callId = `c${++calls}`;
    await checkpoints.around({ journal: log, callId, signal }, effects, async () => action());
    return log.events.find((event) => event.type === 'files_changed' && event.callId === callId);
  }
  const carryOut = (planner) => async (target, picked) =>
    restore(files, log, await planner(files, changesOf(log.events, target)), picked);

  return {
    environment,
    root,
    files,
    checkpoints,
    log,
    at,
    sh,
    call,
    nextTurn,
    read: (name) => fs.readFileSync(at(name), 'utf8'),
    command: (text, risk) => call([commandEffect(text, risk)], () => sh(text)),
    edit: (name, content) =>
      call([{ kind: 'edit', path: at(name) }], () => {
        fs.mkdirSync(path.dirname(at(name)), { recursive: true });
        fs.writeFileSync(at(name), content);
      }),
    undo: carryOut(planUndo),
    redo: carryOut(planRedo),
  };
}

const SHELL_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_AUTHOR_NAME: 'Test',
  GIT_AUTHOR_EMAIL: 'test@example.com',
  GIT_COMMITTER_NAME: 'Test',
  GIT_COMMITTER_EMAIL: 'test@example.com',
};

/** Every entry under `folder` with its mode and its bytes or target, for comparing whole trees. */
export function contents(folder, { git = false } = {}, prefix = '') {
  return fs
    .readdirSync(folder)
    .filter((name) => git || name !== '.git')
    .sort()
    .flatMap((name) => {
      const file = path.join(folder, name);
      const stats = fs.lstatSync(file);
      const head = `${prefix}${name} ${stats.mode.toString(8)}`;
      if (stats.isDirectory()) return [head, ...contents(file, { git }, `${prefix}${name}/`)];
      return `${head} ${stats.isSymbolicLink() ? fs.readlinkSync(file) : fs.readFileSync(file, 'latin1')}`;
    });
}
