// Lets every tool that edits work on a notebook as the model was shown it.
import { isDeepStrictEqual } from 'node:util';
import { Refusal, unchanged } from '../common/errors';
import { plural } from '../common/text';
import type { Redactor } from '../protocol/policy';
import type { FileWrite } from '../protocol/workspace';
import { withEndingsOf } from '../versions/endings';
import {
  beginsWithMarker,
  cellsText,
  isNotebook,
  numbered,
  parseCells,
  parseNotebook,
  type CellText,
  type Notebook,
} from '../workspace/notebook';
import { cellLines } from '../workspace/notebook-outputs';
import { displayPath } from '../workspace/paths';
import type { EditHost } from './apply';
import { EMPTY_NOTEBOOK, pairUp, withCells } from './notebook-write';

/** The texts in which an edit is tried, in turn. Only the JSON has the notebook's metadata. */
const FORMS = ['cells', 'cells and outputs', 'json'] as const;
type Form = (typeof FORMS)[number];

/**
 * The writes that `plan` wants, in the files' real texts. `plan` passes each text that it reads through `show`, and is
 * run again on another form of the notebooks among them for as long as it finds no match.
 */
export async function throughCells<Planned extends { writes: readonly FileWrite[]; notes?: readonly string[] }>(
  { roots, redactor }: EditHost,
  plan: (show: (path: string, text: string) => string) => Promise<Planned>,
): Promise<Planned> {
  let miss: unknown;
  for (const form of FORMS) {
    const notebooks = new Map<string, Notebook>();
    let planned;
    try {
      planned = await plan((path, text) => {
        const notebook = parseNotebook(path, text);
        if (notebook) notebooks.set(path, notebook);
        return notebook ? inForm(notebook, form, redactor) : text;
      });
    } catch (error) {
      miss ??= error;
      if (notebooks.size && error instanceof Refusal && error.code === 'no_match') continue;
      break;
    }
    const writes = planned.writes.map((write) =>
      asJson(write, displayPath(roots, write.path), form, notebooks.get(write.from ?? write.path)),
    );
    const renumbered = writes.flatMap(({ path, after = '' }) => {
      const [was, is] = [notebooks.get(path), parseNotebook(path, after)].map((each) => each?.cells.length);
      const name = displayPath(roots, path);
      return was && is && was !== is ? [`${name} now has ${plural(is, 'cell')}, numbered anew from 1.`] : [];
    });
    return { ...planned, writes, notes: [...(planned.notes ?? []), ...renumbered] };
  }
  throw miss;
}

function inForm(notebook: Notebook, form: Form, redactor: Pick<Redactor, 'redact'>): string {
  if (form === 'json') return notebook.json;
  const text = cellsText(numbered(notebook));
  if (form === 'cells') return text;
  const { outputs } = cellLines(notebook, redactor);
  return text
    .split('\n')
    .flatMap((line, index) => [line, ...(outputs.get(index + 1) ?? [])])
    .join('\n');
}

/** The write of a file's real text, for one that was planned on `form` of the notebook that it had, if it had one. */
function asJson(write: FileWrite, name: string, form: Form, notebook?: Notebook): FileWrite {
  const { path, after } = write;
  const real = (text?: string): FileWrite => ({ ...write, before: notebook?.json ?? write.before, after: text });
  if (after === undefined) return real();
  if (!notebook) {
    const empty = isNotebook(path) && beginsWithMarker(after) && parseNotebook(path, EMPTY_NOTEBOOK);
    return empty ? real(edited(empty, after)) : write;
  }
  const inOutputs = (): Refusal =>
    unchanged('no_match', `The text is only in the outputs of ${name}, which an edit does not change.`);
  if (form !== 'json' && (beginsWithMarker(after) || !after.trim())) {
    const json = edited(notebook, after);
    if (json === notebook.json && form !== 'cells') throw inOutputs();
    return real(json);
  }
  const fresh = parseNotebook(write.from ?? path, after);
  if (!fresh) {
    const forms = 'a line "# %% [code]" or "# %% [markdown]" first, or be its whole and valid JSON';
    throw unchanged('invalid_notebook', `${name} is a notebook, so its text must have ${forms}.`);
  }
  const outputsOf = ({ cells }: Notebook): unknown[] => cells.map(({ value }) => value.outputs);
  if (form === 'json' && !isDeepStrictEqual(outputsOf(notebook), outputsOf(fresh))) throw inOutputs();
  return real(form === 'json' ? after : withEndingsOf(notebook.json, after));
}

/** A cell is known by its source before its number, since a model that adds a cell may number the later ones anew. */
function edited(notebook: Notebook, text: string): string {
  const cells = parseCells(text);
  const content = ({ type, source }: CellText): string => `${type}\n${source.trimEnd()}`;
  const origins = pairUp(cells, numbered(notebook), [
    (cell) => `${cell.label}\n${content(cell)}`,
    content,
    ({ type, label }) => `${type} ${label}`,
  ]);
  // Blank lines that set a new cell apart from its neighbours are no part of a source.
  const spaced = cells.map((cell, index) => {
    const origin = origins[index];
    if (!origin) return { ...cell, source: cell.source.replace(/(?<!\n)\n+$/, '') };
    const precedesNew = index + 1 < cells.length && !origins[index + 1];
    return precedesNew && content(cell) === content(origin) ? origin : cell;
  });
  return withCells(notebook, spaced, origins);
}
