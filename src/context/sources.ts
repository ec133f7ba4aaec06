// Reads what a request holds beside the history: instruction files and pins. All of it passes the user's deny rules
// and the redactor.
import path from 'node:path';
import { messageOf } from '../common/errors';
import type { Pin } from '../protocol/pins';
import type { Section } from '../protocol/shaping';
import type { VisibleFiles } from '../protocol/visible-files';
import { shownText } from '../workspace/notebook';
import { displayPath, resolvePath, rootOf } from '../workspace/paths';
import { outline } from './digest/outline';
import { leading, type TokenLimit } from './digest/select';
import { firstLine } from './entry';

export type Loaded = { text: string; masked: boolean } | { problem: string };

export async function loadFile(files: VisibleFiles, file: string): Promise<Loaded> {
  try {
    const real = resolvePath(files.roots, file);
    const denial = files.hidden(file) ?? files.hidden(real);
    if (denial) return { problem: denial };
    const whole = shownText(real, (await files.workspace.readText(real)).text).replace(/\r\n?/g, '\n');
    await files.redactor.refresh();
    const { text } = files.redactor.redact(whole);
    return { text: text.toWellFormed(), masked: text !== whole };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/** `folders` and those between them and their root, outer ones first. */
export function withParents({ roots }: VisibleFiles, folders: Iterable<string>): string[] {
  const found = new Set(roots.map((root) => root.path));
  const add = (folder: string): void => {
    if (found.has(folder) || !rootOf(roots, folder)) return;
    add(path.dirname(folder));
    found.add(folder);
  };
  for (const folder of folders) add(folder);
  return [...found];
}

/** A folder's `AGENTS.md`, else its `CLAUDE.md`. */
export async function instructionsIn(files: VisibleFiles, folder: string, limit: TokenLimit): Promise<Section[]> {
  const candidates = ['AGENTS.md', 'CLAUDE.md'].map((name) => path.join(folder, name));
  const kinds = await Promise.all(candidates.map((file) => files.workspace.kind(file).catch(() => undefined)));
  const [file, shadowed] = candidates.filter((_, index) => kinds[index] === 'file' || kinds[index] === 'link');
  if (!file) return [];
  const describe = (target: string): Pick<Section, 'id' | 'layer' | 'source' | 'path'> => {
    const name = displayPath(files.roots, target);
    return { id: `instructions:${name}`, layer: 'instructions', source: name, path: name };
  };
  const nested = folder !== files.roots[0].path;
  const scope = nested ? `, for files under ${displayPath(files.roots, folder)}/` : '';
  const loaded = await loadFile(files, file);
  const reason = 'Project instructions are never summarised.';
  const title = `Project instructions from ${describe(file).source}${scope}:`;
  const sections = [{ ...describe(file), ...fileContent(title, loaded, reason, limit, leading) }];
  if (!shadowed) return sections;
  return [...sections, { ...describe(shadowed), text: '', verdict: 'dropped', reason: 'AGENTS.md takes its place.' }];
}

export async function pinSection(files: VisibleFiles, pin: Pin, limit: TokenLimit): Promise<Section> {
  const names = (pin.guarded ?? []).map((target) => displayPath(files.roots, target));
  const hard = names.length ? `\n(The host refuses any change to ${names.join(', ')}.)` : '';
  const reason = 'A pin is never pushed out.';
  const about = { id: `pin:${pin.id}`, layer: 'state' } as const;
  if (!pin.file) {
    const { text } = files.redactor.redact(pin.text);
    const content = { text: `Pinned by the user: ${text.toWellFormed()}${hard}`, reason };
    return {
      ...about,
      source: `Pin: ${firstLine(text, 70)}`,
      ...content,
      verdict: text === pin.text ? 'kept' : 'redacted',
    };
  }
  const name = displayPath(files.roots, pin.file);
  const title = `Pinned by the user: ${name}${hard}`;
  const file = { ...about, source: `Pin: ${name}`, path: name };
  if ((await files.workspace.kind(pin.file).catch(() => undefined)) === 'folder') {
    return {
      ...file,
      text: title,
      verdict: 'digested',
      reason: 'A pinned folder is only named. Its files are not sent.',
    };
  }
  const shorten = (text: string, room: TokenLimit): string => {
    const half = { ...room, tokens: Math.floor(room.tokens / 2) };
    const start = leading(text, half);
    return `${start}\n${outline(text.slice(start.length), [], half)}`;
  };
  const content = fileContent(
    `${title}\nIts text when this was written:`,
    await loadFile(files, pin.file),
    reason,
    limit,
    shorten,
  );
  return { ...file, ...content, text: content.text || (hard && title) };
}

/** What to tell the user of an instructions file or a pinned file that was cut. `undefined` for any other section. */
export function cutNotice({ id, path: name, tokensBefore }: Section): string | undefined {
  if (name === undefined || tokensBefore === undefined) return undefined;
  return id.startsWith('pin:')
    ? `The model gets only the start and an outline of the pinned file ${name}: it has ${tokensBefore} tokens, and pinned files share a fifth of the window. Pin the part that matters as a rule, unpin another file, or choose a model with a larger window.`
    : `The model gets only the start of ${name}: it has ${tokensBefore} tokens, and instruction files share a fifth of the window. Shorten it, move detail to a skill or a subfolder's AGENTS.md, or choose a model with a larger window.`;
}

function fileContent(
  title: string,
  loaded: Loaded,
  reason: string,
  limit: TokenLimit,
  shorten: (text: string, limit: TokenLimit) => string,
): Pick<Section, 'text' | 'verdict' | 'reason' | 'tokensBefore'> {
  if ('problem' in loaded) return { text: '', verdict: 'dropped', reason: `It cannot be read: ${loaded.problem}` };
  const text = loaded.text.trim();
  if (!text) return { text, verdict: 'dropped', reason: 'The file is empty.' };
  const tokensBefore = limit.counter.size(text);
  if (tokensBefore <= limit.tokens) {
    const masked = loaded.masked ? ' Secrets were masked.' : '';
    return { text: `${title}\n${text}`, verdict: masked ? 'redacted' : 'kept', reason: reason + masked };
  }
  const tokens = Math.max(0, limit.tokens);
  return {
    text: `${title}\n${shorten(text, { ...limit, tokens })}\n[belay: cut to fit; the file has more]`,
    verdict: 'digested',
    reason: `It was cut to the ${tokens} tokens that were left of its layer's budget.`,
    tokensBefore,
  };
}
