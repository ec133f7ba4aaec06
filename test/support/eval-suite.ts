import { tempFolder } from './folders';

/** A login shell that answers at once. */
export const QUICK = { env: { SHELL: '/bin/sh' } };

/** A folder of tasks. Each is its `task.json`, with `files` by their path in the task's folder. */
export function suiteOf(tasks) {
  const entries = Object.entries(tasks).flatMap(([name, { files, ...definition }]) =>
    Object.entries({
      'task.json': JSON.stringify({ prompt: 'Make a.txt say new.', check: 'grep -q new a.txt', ...definition }),
      'workspace/a.txt': 'old\n',
      ...files,
    }).map(([file, content]) => [`${name}/${file}`, content]),
  );
  return tempFolder(Object.fromEntries(entries));
}
