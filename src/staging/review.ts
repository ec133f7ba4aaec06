// The user's decisions on staged work. Each is stored in the layer, and told to the model through the log.
import { Refusal } from '../common/errors';
import { listNames, plural } from '../common/text';
import { firstLines, unifiedDiff } from '../edits/quote';
import type { Applied, Revision, Stage, StagedPick } from '../protocol/staging';
import { linesOf } from '../versions/endings';
import { mergeText } from '../versions/merge';
import { isFile, isFolder, type Version } from '../versions/version';
import { emptyText } from '../workspace/encoding';
import { displayPath, foldersAbove, isBelow } from '../workspace/paths';
import { acceptPicks, MOVED_ON, stagedAt, undoApply } from './accept';
import { afterWriting, apply, type Outcome } from './apply';
import { allContentsOf, contentsOf, hashesOf } from './contents';
import type { Entry } from './layer';
import { listChanges, versionOf } from './listing';
import { FEEDBACK } from './needs';
import type { LayerSync } from './sync';

const MAX_QUOTED_LINES = 80;
const MAX_NAMES = 20;

export type Review = Omit<Stage, 'pending' | 'overlay' | 'onChange' | 'undoable' | 'unread'>;

export function reviewOf(sync: LayerSync): Review {
  const { layer, versions, needs } = sync;
  const nameOf = (target: string): string => displayPath(needs.roots, target);
  const refuse = (target: string, why: string): Refusal => new Refusal('not_staged', `${nameOf(target)}: ${why}`);

  /** Holds the log throughout, so that no decision is made that cannot be told. */
  async function decide<T>(action: (tell: (text: string) => void) => Promise<T>): Promise<T> {
    const { journal } = sync;
    const release = journal.hold();
    try {
      await needs.redactor.refresh();
      const told: string[] = [];
      const result = await action((text) => told.push(text));
      for (const text of told) journal.append({ type: 'notice', to: 'model', text: needs.redactor.redact(text).text });
      await needs.decided();
      return result;
    } finally {
      release();
    }
  }

  /** Whole texts are masked first: a secret that is cut is not recognised. */
  function quoted(target: string, before: string, after: string): string {
    if (needs.hidden(target)) return '';
    const masked = (text: string): string => needs.redactor.redact(text).text;
    return `\n${firstLines(unifiedDiff(masked(before), masked(after), 1).lines, MAX_QUOTED_LINES)}`;
  }

  function entryAt(target: string): Entry {
    const entry = layer.entries.get(target);
    if (!entry) throw refuse(target, 'No change to it is staged.');
    return entry;
  }

  /** Stores `text` in the encoding and mode of the first of `like` that has content, which must be a text. */
  async function withText(target: string, text: string, ...like: (Version | undefined)[]): Promise<Version> {
    const model = like.find((version) => version?.hash);
    const format = model ? await versions.decode(target, model) : await emptyText();
    if (!format || !model || !isFile(model))
      throw refuse(target, 'It is no text, so it is accepted or rejected whole.');
    return { hash: versions.keepText(text, format, nameOf(target)), mode: model.mode };
  }

  async function revised(
    target: string,
    version: Version | undefined,
    { from, to }: Revision,
  ): Promise<{ was: string; text: string }> {
    const was = (await versions.decode(target, version))?.text ?? '';
    const merge = mergeText(from, to, was);
    if (merge.kind === 'conflict') throw refuse(target, `Line ${merge.line} has changed again since it was shown.`);
    return { was, text: merge.text };
  }

  const revise = (target: string, revision: Revision, lead: string, reason?: string): Promise<void> =>
    decide((tell) =>
      sync.change(async () => {
        const now = layer.entries.has(target) ? undefined : await versions.current(target);
        const entry = layer.entries.get(target) ?? { path: target, base: now, staged: now };
        const { was, text } = await revised(target, entry.staged, revision);
        if (text === was) return;
        const restored = (await versions.decode(target, entry.base))?.text === text;
        const staged = await withText(target, text, entry.staged, entry.base);
        const gone = !entry.base && !text;
        layer.set({ ...entry, staged: gone ? undefined : restored ? { ...staged, hash: entry.base?.hash } : staged });
        if (gone) dropEmptyFolders(target);
        tell(`${FEEDBACK} ${lead}${because(reason)} The staged text changed as follows:${quoted(target, was, text)}`);
      }),
    );

  /** The folders that were staged only to hold `target`. */
  function dropEmptyFolders(target: string): void {
    for (const folder of foldersAbove(target)) {
      const entry = layer.entries.get(folder);
      if (!entry || !isFolder(entry.staged) || isFolder(entry.base)) return;
      if ([...layer.entries.keys(), ...layer.outputs.keys()].some((each) => isBelow(folder, each))) return;
      layer.entries.delete(folder);
    }
  }

  async function applying(action: () => Promise<Outcome>, lead: (names: string) => string): Promise<Applied> {
    let written: string[] = [];
    try {
      return await decide(async (tell) => {
        const outcome = await sync.changeAlone(async (stopped) => {
          if (stopped)
            tell(`${plural(stopped, 'background job')} had to be stopped, since the user's files were to change.`);
          const made = await action();
          written = made.applied;
          return made;
        });
        const complete = !layer.pending;
        const rest = complete ? 'Nothing is staged now.' : 'The rest is still staged.';
        if (written.length) tell(`${lead(listNames(written, MAX_NAMES))} ${rest}`);
        return { ...outcome, complete };
      });
    } catch (error) {
      throw afterWriting(written, error);
    }
  }

  function drop(picks: readonly StagedPick[]): string[] {
    const chosen = picks.map(({ path, version }) => {
      const own = layer.entries.get(path);
      if (own && version !== undefined && version !== versionOf(own)) throw refuse(path, MOVED_ON);
      return { path, ...stagedAt(sync, path) };
    });
    for (const { entries, outputs } of chosen) {
      for (const { path } of entries) layer.entries.delete(path);
      for (const { path } of outputs) layer.outputs.delete(path);
    }
    for (const { path } of chosen) dropEmptyFolders(path);
    return chosen.filter(({ entries, outputs }) => entries.length + outputs.length).map(({ path }) => nameOf(path));
  }

  return {
    changes: () => sync.read(() => listChanges(sync)),
    hashes: () => sync.read(() => hashesOf(sync)),
    contents: (target) => sync.read(() => contentsOf(sync, target)),
    allContents: (targets) => sync.read(() => allContentsOf(sync, targets)),
    accept: (picks) =>
      applying(
        () => acceptPicks(sync, picks),
        (names) => `The user accepted the staged changes to ${names}.`,
      ),
    acceptPart: (target, revision) =>
      applying(
        async () => {
          const { staged } = entryAt(target);
          const from = await versions.current(target);
          const { text } = await revised(target, from, revision);
          const whole = (await versions.decode(target, staged))?.text === text || (!staged && !text);
          const to = whole ? staged : await withText(target, text, from, staged);
          const made = layer
            .above(target)
            .filter((folder) => folder.staged && !from)
            .map((folder) => ({ path: folder.path, from: folder.base, to: folder.staged }));
          return apply(sync, [...made, { path: target, from, to }], []);
        },
        (names) => `The user accepted some of the staged changes to ${names}.`,
      ),
    undoApply: () =>
      applying(
        () => undoApply(sync),
        (names) => `The changes to ${names} are staged again.`,
      ),
    reject: (picks, reason) =>
      decide(async (tell) => {
        // An output's content is in the overlay, and can be removed only while that is not mounted.
        const alone = await sync.read(() => picks.some(({ path }) => stagedAt(sync, path).outputs.length));
        const names = await (alone ? sync.changeAlone(() => drop(picks)) : sync.change(() => drop(picks)));
        const lead = `rejected the staged changes to ${listNames(names, MAX_NAMES)}, which are gone.`;
        if (names.length) tell(`${FEEDBACK} ${lead}${because(reason)}`);
      }),
    rejectPart: (target, revision, reason) =>
      revise(target, revision, `rejected part of the change to ${nameOf(target)}.`, reason),
    edit: (target, revision) => revise(target, revision, `edited ${nameOf(target)} by hand.`),
    comment: (target, text, line) =>
      decide((tell) =>
        sync.read(async () => {
          if (!text.trim()) throw new Refusal('invalid_arguments', 'The comment is empty.');
          const staged =
            line && !needs.hidden(target)
              ? await versions.decode(target, layer.entries.get(target)?.staged)
              : undefined;
          const shown = staged && linesOf(needs.redactor.redact(staged.text).text)[(line ?? 0) - 1]?.trim();
          const place = line ? `, line ${line}${shown ? ` (${firstLines([shown], 1)})` : ''}` : '';
          tell(`${FEEDBACK} commented on ${nameOf(target)}${place}: ${text}`);
        }),
      ),
    resolve: (target, text) =>
      decide((tell) =>
        sync.change(async () => {
          const entry = entryAt(target);
          const base = await versions.current(target);
          const staged = text === undefined ? entry.staged : await withText(target, text, entry.staged, base);
          if (isFolder(base) && !isFolder(staged))
            throw refuse(target, 'A folder is in its place. Move that, or reject the change.');
          layer.set({ path: target, base, staged, unseen: entry.unseen });
          const was = (await versions.decode(target, entry.staged))?.text ?? '';
          const how =
            text === undefined || text === was
              ? 'The staged version stands.'
              : `The staged text changed as follows:${quoted(target, was, text)}`;
          tell(`${FEEDBACK} resolved the conflict in ${nameOf(target)}. ${how}`);
        }),
      ),
    discard: () =>
      decide(async (tell) => {
        const stopped = await sync.erase();
        const jobs = stopped ? ` ${plural(stopped, 'background job')} had to be stopped.` : '';
        tell(`The user discarded all staged changes. The files are as the user has them.${jobs}`);
      }),
  };
}

function because(reason: string | undefined): string {
  return reason?.trim() ? ` Their reason: ${reason.trim().replace(/[^.!?]$/, '$&.')}` : '';
}
