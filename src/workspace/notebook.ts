// A Jupyter notebook as one text of cells, which is how the model and the user see it. Each cell is a marker line and
// then its source.
import { parseTree, type Node } from 'jsonc-parser';
import * as z from 'zod';
import { attempt } from '../common/errors';
import { parseJson } from '../common/json';

/** The format lets a text be one string or a list of its lines. */
export const Multiline = z.union([z.string(), z.array(z.string()).transform((lines) => lines.join(''))]);

const Cell = z.looseObject({ cell_type: z.enum(['code', 'markdown', 'raw']), source: Multiline });
const Content = z.looseObject({ cells: z.array(Cell) });

export interface NotebookCell {
  type: z.infer<typeof Cell>['cell_type'];
  /** As shown: with LF endings, and `CR_SIGN` for any other CR. */
  source: string;
  value: z.infer<typeof Cell>;
  /** Where the cell stands in `json`, which is the whole notebook's text. */
  node: Node;
  json: string;
}

export interface Notebook {
  json: string;
  value: z.infer<typeof Content>;
  /** Where the list of cells stands in `json`. */
  node: Node;
  cells: NotebookCell[];
}

/** A cell as the text has it. `label` is the rest of its marker, such as `cell 3`. */
export interface CellText extends Pick<NotebookCell, 'type' | 'source'> {
  label: string;
}

/** An editor would take a CR inside a line for a line break, so it is shown this sign instead. */
export const CR_SIGN = '\u240D';
/** Begins each line of a cell's output. Such lines are never part of a source. */
export const OUTPUT = '#out>';
const MARKER = /^# %%(?: \[(code|markdown|raw)\](.*))? *$/s;

/** Unicode reserves this character for a program's own use. */
const STAND_IN = '\uFDD0';

export function isNotebook(path: string): boolean {
  return /\.ipynb$/i.test(path);
}

/** `undefined` unless the file is a valid notebook of format 4. */
export function parseNotebook(path: string, json: string): Notebook | undefined {
  const value = isNotebook(path) ? Content.safeParse(parseJson(json)).data : undefined;
  const tree = value && attempt(() => parseTree(json));
  const node = tree && member(tree, 'cells');
  if (!value || !node) return undefined;
  const cells = value.cells.map((cell, index) => ({
    type: cell.cell_type,
    source: cell.source.replaceAll('\r\n', '\n').replaceAll('\r', CR_SIGN),
    value: cell,
    node: node.children?.[index] ?? node,
    json,
  }));
  return { json, value, node, cells };
}

export function member(object: Node, key: string): Node | undefined {
  return object.children?.findLast(({ children }) => children?.[0]?.value === key)?.children?.[1];
}

export function numbered({ cells }: Notebook): (NotebookCell & CellText)[] {
  return cells.map((cell, index) => ({ ...cell, label: `cell ${index + 1}` }));
}

/** A line of source that would be taken for a marker or an output is shown with one more backslash in front. */
function needsEscape(line: string): boolean {
  const bare = line.replace(/^\\*/, '');
  return MARKER.test(bare) || bare.startsWith(OUTPUT);
}

export function cellsText(cells: readonly CellText[]): string {
  return cells
    .flatMap(({ type, label, source }) => [
      `# %% [${type}] ${label}\n`,
      ...source.split('\n').map((line) => `${needsEscape(line) ? '\\' : ''}${line}\n`),
    ])
    .join('');
}

/** The cells of a notebook, and the text itself for any other file. */
export function shownText(path: string, text: string): string {
  const notebook = parseNotebook(path, text);
  return notebook ? cellsText(numbered(notebook)) : text;
}

export function beginsWithMarker(text: string): boolean {
  return MARKER.test(text.trimStart().split(/\r?\n/, 1)[0] ?? '');
}

/**
 * A text of cells with its markers hidden from an edit that adds `fresh`, and the function that puts them back.
 * `undefined` if either text has the character that would stand for a marker.
 */
export function withoutMarkers(
  text: string,
  fresh: string,
): { text: string; restore: (edited: string) => string } | undefined {
  if ((text + fresh).includes(STAND_IN)) return undefined;
  const lines = text.split('\n');
  const markers = lines.filter((line) => MARKER.test(line));
  return {
    text: lines.map((line) => (MARKER.test(line) ? STAND_IN : line)).join('\n'),
    restore(edited) {
      let next = 0;
      return edited.replaceAll(STAND_IN, () => markers[next++] ?? '');
    },
  };
}

/** The reverse of `cellsText`. Text before the first marker is a code cell. */
export function parseCells(text: string): CellText[] {
  const sections = [{ type: 'code' as CellText['type'], label: '', lines: [] as string[] }];
  for (const line of text.replace(/\r?\n$/, '').split(/\r?\n/)) {
    const marker = MARKER.exec(line);
    if (marker) {
      sections.push({ type: (marker[1] ?? 'code') as CellText['type'], label: marker[2]?.trim() ?? '', lines: [] });
    } else if (!line.startsWith(OUTPUT)) sections.at(-1)?.lines.push(needsEscape(line) ? line.slice(1) : line);
  }
  return sections
    .map(({ lines, ...rest }) => ({ ...rest, source: lines.join('\n') }))
    .filter(({ source }, index) => index > 0 || source.trim());
}
