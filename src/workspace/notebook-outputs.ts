// A notebook's cells with their text outputs, as the model reads them.
import { stripVTControlCharacters } from 'node:util';
import * as z from 'zod';
import { addRedactions } from '../common/results';
import { displayLines, plural, shorten } from '../common/text';
import type { Redactions } from '../protocol/decision';
import type { Redactor } from '../protocol/policy';
import { cellsText, Multiline, numbered, OUTPUT, type Notebook } from './notebook';

/** Of a cell's outputs together, the first and the last of this many lines are shown. */
const EDGE_LINES = 25;
const MAX_LINE = 500;

const Output = z.object({
  text: Multiline.optional(),
  data: z.record(z.string(), z.unknown()).default({}),
  ename: z.string().optional(),
  evalue: z.string().optional(),
  traceback: z.array(z.string()).default([]),
});

export interface CellLines {
  /** The lines of `cellsText`, so their numbers are those that an edit's messages and the review use. */
  lines: string[];
  /** For the number of each cell's last line, the lines of its outputs. */
  outputs: Map<number, string[]>;
  redactions: Redactions;
}

/** Sources and outputs are masked, and an output before it is cut. */
export function cellLines(notebook: Notebook, redactor: Pick<Redactor, 'redact'>): CellLines {
  const cells = numbered(notebook);
  const { text, redactions } = redactor.redact(cellsText(cells));
  const outputs = new Map<number, string[]>();
  let end = 0;
  for (const { source, value } of cells) {
    end += 1 + source.split('\n').length;
    const masked = redactor.redact(
      z
        .array(Output.catch(Output.parse({})))
        .catch([])
        .parse(value.outputs)
        .map(textOf)
        .join(''),
    );
    addRedactions(redactions, masked.redactions);
    outputs.set(
      end,
      ends(displayLines(masked.text)).map((line) => `${OUTPUT} ${shorten(line, MAX_LINE)}`.trimEnd()),
    );
  }
  return { lines: displayLines(text), outputs, redactions };
}

function textOf({ text, data, ename, evalue = '', traceback }: z.infer<typeof Output>): string {
  const types = Object.keys(data);
  const readable = ['text/markdown', 'text/plain', 'text/latex'].find((type) => types.includes(type));
  const unshown = types.filter((type) => !readable || type.startsWith('image/'));
  const pieces = [
    text,
    readable && Multiline.safeParse(data[readable]).data,
    unshown.length > 0 && `[${unshown.join(', ')}: not shown]`,
    traceback.join('\n') || (ename && `${ename}: ${evalue}`),
  ];
  return pieces.map((piece) => (piece ? `${asPrinted(piece).replace(/\n$/, '')}\n` : '')).join('');
}

/** Without colours, and with only the last state of a progress bar. */
function asPrinted(text: string): string {
  return stripVTControlCharacters(text)
    .split('\n')
    .map((line) => line.split('\r').findLast(Boolean) ?? '')
    .join('\n');
}

function ends(lines: string[]): string[] {
  const left = lines.length - 2 * EDGE_LINES;
  if (left <= 1) return lines;
  return [...lines.slice(0, EDGE_LINES), `[${plural(left, 'line')} left out]`, ...lines.slice(-EDGE_LINES)];
}
