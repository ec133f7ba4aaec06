// Gives each column one type. A reading that the file does not settle is never chosen silently.
import { parseDate, type Order } from './dates';
import { DataError, quote, type Cell, type Grid, type ReadOptions } from './input';
import { parseNumber, unitOf, type Decimal } from './numbers';

/** Missing values among numbers or dates. Among text they stay: NA is also Namibia. */
export const MISSING = /^(?:n\/?a|nan|null|none|nil|[-–—?.]|\\N|#(?:N\/A|DIV\/0!|VALUE!|REF!|NUM!|NAME\?))$/i;

/** Dates repeat, and are slow to read. */
const MAX_REMEMBERED = 10_000;

export type Value = Cell | null;

export interface Column {
  type: 'integer' | 'real' | 'date' | 'text';
  values: Value[];
}

/** A column's cells as one form reads them. `failures` are the rows that it cannot read. */
interface Reading<Form> {
  form: Form;
  values: Value[];
  failures: number[];
}

/** The best reading, and a row that an equally good one reads differently. */
type Choice<Form> = Reading<Form> & { other: Reading<Form>; disputed: number };

/** `grid` holds the data rows alone. Adds to its notes. */
export function typeColumns(grid: Grid, names: readonly string[], options: ReadOptions): Column[] {
  const columns = names.map((name, index) => {
    const cells = grid.rows.map((row) => row.cells[index] ?? '');
    const numbers = choose<Decimal>(cells, options.decimal ? [options.decimal] : ['point', 'comma'], (cell, form) =>
      typeof cell === 'number' ? cell : parseNumber(cell, form),
    );
    const dates = choose<Order>(cells, options.dates ? [options.dates] : ['dmy', 'mdy'], (cell, form) =>
      typeof cell === 'number' ? undefined : parseDate(cell, form),
    );
    return { name, cells, numbers, dates };
  });
  const decimal = shown(columns.map(({ numbers }) => numbers)) ?? (grid.delimiter === ',' ? 'point' : undefined);
  const order = shown(columns.map(({ dates }) => dates));

  return columns.map(({ name, cells, numbers, dates }): Column => {
    const at = (row: number): string => `${quote(cells[row] ?? '')} on line ${grid.rows[row]?.line ?? 0}`;
    const note = (text: string): number => grid.notes.push(`column ${name} ${text}`);
    const text = (): Column => ({ type: 'text', values: cells.map((cell) => (cell === '' ? null : String(cell))) });
    const best = [numbers, dates].find((choice) => choice?.values.some((value) => value !== null));
    if (!best) return text();
    const [failure] = best.failures;
    if (failure !== undefined) {
      const isCode = /^(0\d+|\d{16,})$/.test(String(cells[failure]));
      const kind = best === numbers ? 'numbers' : 'dates';
      if (!isCode) note(`is text: ${best.failures.length} of its values are not ${kind}, such as ${at(failure)}.`);
      return text();
    }
    if (best === dates) {
      // Dots are written only where the day comes first.
      const reading = settle(dates, order ?? (/^\d+\./.test(String(cells[dates.disputed])) ? 'dmy' : undefined));
      if (reading) return { type: 'date', values: reading.values };
      note(`is text: ${at(dates.disputed)} may have the day or the month first. Give --dates dmy or --dates mdy.`);
      return text();
    }
    const reading = numbers && settle(numbers, decimal);
    if (!reading) {
      const either = `${best.values[best.disputed] ?? ''} or ${best.other.values[best.disputed] ?? ''}`;
      throw new DataError(
        `${grid.source}: in column ${name}, ${at(best.disputed)} may be ${either}. Give --decimal point or --decimal comma.`,
      );
    }
    const units = [...new Set(cells.map((cell) => (typeof cell === 'string' && unitOf(cell)) || ''))].filter(Boolean);
    if (
      /(^|_)dat(e|um)($|_)/.test(name) &&
      reading.values.every((value) => value === null || (+value > 20_000 && +value < 80_000))
    ) {
      note(`holds numbers that may be Excel's dates. If so, date(${name} + 2415018.5) gives the day.`);
    }
    if (units.length)
      note(`was read without its ${units.join(' and ')}${units.length > 1 ? ', and so mixes units' : ''}.`);
    return {
      type: reading.values.every((value) => value === null || Number.isSafeInteger(value)) ? 'integer' : 'real',
      values: reading.values,
    };
  });
}

/** `undefined` when no form reads most of the cells. */
function choose<Form>(
  cells: readonly Cell[],
  forms: Form[],
  parse: (cell: Cell, form: Form) => Cell | undefined,
): Choice<Form> | undefined {
  const filled = cells.reduce<number>((count, cell) => count + Number(cell !== ''), 0);
  const read = (form: Form): Reading<Form> => {
    const reading: Reading<Form> = { form, values: [], failures: [] };
    const known = new Map<Cell, Cell>();
    for (const [row, cell] of cells.entries()) {
      const value = cell === '' ? null : (known.get(cell) ?? parse(cell, form));
      if (value != null && known.size < MAX_REMEMBERED) known.set(cell, value);
      if (value === undefined && !MISSING.test(String(cell)) && reading.failures.push(row) * 2 > filled) break;
      reading.values.push(value ?? null);
    }
    return reading;
  };
  const [best, other = best] = forms.map(read).sort((a, b) => a.failures.length - b.failures.length);
  if (!best || !other || best.failures.length * 2 > filled) return undefined;
  const disputed = other.failures.length ? -1 : best.values.findIndex((value, row) => value !== other.values[row]);
  return { ...best, other, disputed };
}

/** The form of the columns that only one form reads, where they agree. */
function shown<Form>(choices: readonly (Choice<Form> | undefined)[]): Form | undefined {
  const forms = new Set(
    choices.flatMap((choice) =>
      choice && !choice.failures.length && choice.other.failures.length ? [choice.form] : [],
    ),
  );
  return forms.size === 1 ? [...forms][0] : undefined;
}

function settle<Form>(choice: Choice<Form>, form: Form | undefined): Reading<Form> | undefined {
  return choice.disputed < 0 ? choice : [choice, choice.other].find((reading) => reading.form === form);
}
