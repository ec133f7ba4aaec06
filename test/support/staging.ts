import fs from 'node:fs';
import path from 'node:path';
import { call, scenario } from './scenario';

export const run = (command, options = {}) => call('run_command', { command, ...options });
export const write = (path, content) => call('write_file', { path, content });
export const edit = (path, old_text, new_text) => call('edit_file', { path, old_text, new_text });
export const read = (path) => call('read_file', { path });

/** Every path under `folder`, with its mode and its content or target. */
export function treeOf(folder) {
  const tree = {};
  const walk = (prefix) => {
    for (const name of fs.readdirSync(path.join(folder, prefix)).sort()) {
      const file = path.join(folder, prefix, name);
      const stats = fs.lstatSync(file);
      const content = stats.isFile()
        ? fs.readFileSync(file, 'latin1')
        : stats.isSymbolicLink()
          ? fs.readlinkSync(file)
          : '';
      tree[prefix + name] = `${stats.mode.toString(8)} ${content}`;
      if (stats.isDirectory()) walk(`${prefix}${name}/`);
    }
  };
  walk('');
  return tree;
}

/** A conversation in staged mode. `act` runs one turn with these calls, one a step, and gives their results. */
export async function staged(options = {}) {
  const made = await scenario({ mode: 'staged', ...options });
  const stage = made.conversation.stage;
  return {
    ...made,
    stage,
    at: (name) => path.join(made.folder, name),
    async act(...calls) {
      made.model.script.push(...calls, 'Done.');
      const outcome = await made.send('Go on');
      if (outcome.kind !== 'completed') throw new Error(JSON.stringify(outcome));
      return calls.length ? made.model.results().slice(-calls.length) : [];
    },
    listed: async () => (await stage.changes()).files.map(({ change, name }) => `${change} ${name}`),
    /** All that the model read in its latest request, but for the results of calls. */
    told: () => JSON.stringify(made.model.requests.at(-1).messages.filter(({ role }) => role === 'user')),
  };
}
