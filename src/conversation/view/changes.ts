import type { Logged } from '../../protocol/events';
import type { Changes } from '../../protocol/panel';

interface FileState {
  name: string;
  /** By an undo of the whole call. */
  undone: boolean;
  /** What undoing single hunks has left. */
  remains: 'all' | 'some' | 'none';
}

/** Which files each call changed, and how much of that has been undone, followed one event at a time. */
export class ChangeTally {
  private readonly calls = new Map<string, Map<string, FileState>>();

  /** Returns the calls that the event concerns. */
  apply(event: Logged<'files_changed' | 'files_restored'>): string[] {
    if (event.type === 'files_changed') {
      const files = this.calls.get(event.callId) ?? new Map<string, FileState>();
      for (const { path, name } of event.files) files.set(path, { name, undone: false, remains: 'all' });
      this.calls.set(event.callId, files);
      return [event.callId];
    }
    const { calls, redo, remnants = [] } = event;
    const left = new Set(event.left);
    for (const callId of calls) {
      for (const [path, file] of this.calls.get(callId) ?? []) if (!left.has(path)) file.undone = !redo;
    }
    for (const { callId, path, remains } of remnants) {
      const file = this.calls.get(callId)?.get(path);
      if (file) file.remains = remains;
    }
    return [...calls, ...remnants.map(({ callId }) => callId)];
  }

  /** `undefined` when these calls changed no file. */
  of(callIds: readonly string[]): Changes | undefined {
    const files = callIds.flatMap((callId) => [...(this.calls.get(callId)?.values() ?? [])]);
    if (!files.length) return undefined;
    const remaining = new Set(files.map(({ undone, remains }) => (undone ? 'none' : remains)));
    const [only = 'some'] = remaining.size === 1 ? remaining : [];
    return { files: [...new Set(files.map(({ name }) => name))], remains: only };
  }
}
