import type { Changes } from '../../protocol/panel';
import type { CallChanges } from '../../undo/history';

/** Which files these calls changed, and how much of that has been undone. `undefined` when they changed none. */
export function summariseChanges(calls: readonly CallChanges[]): Changes | undefined {
  const files = calls.flatMap(({ shown, standing, remnants }) =>
    shown.map(({ path, name }) => ({ name, remains: standing.has(path) ? (remnants.get(path) ?? 'all') : 'none' })),
  );
  if (!files[0]) return undefined;
  const { remains } = files[0];
  return {
    files: [...new Set(files.map(({ name }) => name))],
    remains: files.every((file) => file.remains === remains) ? remains : 'some',
  };
}
