import { Refusal } from '../common/errors';
import { droppedCalls, standing } from '../common/events';
import type { ProposedFile } from '../protocol/edits';
import type { CallScope } from '../protocol/tool';
import { sha256 } from '../store/files';

/** Refuses to let a file be replaced whole unless the model has read, or itself written, all that it holds now. */
export function checkSeen(call: CallScope, path: string, name: string, text: string): void {
  if (!text.trim()) return;
  /** For each version of the file, the stretches that were read. */
  const reads = new Map<string, { from: number; to: number }[]>();
  const whole = new Set<string>();
  const proposals = new Map<string, ProposedFile | undefined>();
  const written = (file?: ProposedFile): void => {
    if (file?.after && (file.before === undefined || whole.has(file.before))) whole.add(file.after);
  };
  const dropped = droppedCalls(call.journal.events);
  let hasDroppedRead = false;
  for (const event of standing(call.journal.events)) {
    if (event.type === 'call_decided' && event.preview?.kind === 'edit') {
      const file = event.preview.files.find((proposed) => proposed.path === path);
      proposals.set(event.callId, file);
    }
    if (event.type !== 'call_finished') continue;
    const { facts } = event.result;
    if (facts?.kind === 'read' && facts.path === path) {
      if (dropped.has(event.callId)) {
        hasDroppedRead = true;
        continue;
      }
      const stretches = [...(reads.get(facts.hash) ?? []), facts].sort((a, b) => a.from - b.from);
      reads.set(facts.hash, stretches);
      const reach = stretches.reduce((end, { from, to }) => (from <= end + 1 ? Math.max(end, to) : end), 0);
      if (reach >= facts.lines) whole.add(facts.hash);
    }
    if (facts?.kind === 'edit') written(proposals.get(event.callId));
  }
  for (const file of call.proposed ?? []) if (file.path === path) written(file);
  const hash = sha256(text);
  if (whole.has(hash)) return;
  const cause = reads.has(hash)
    ? 'only part of it has been read'
    : reads.size || whole.size
      ? 'it has changed since it was read'
      : hasDroppedRead
        ? 'the user has dropped what was read of it'
        : 'it has not been read';
  const rule = 'A file is replaced only after a full read of its current text. Nothing was changed.';
  throw new Refusal('not_read', `${name} exists, and ${cause}. ${rule}`);
}
