import { isUtf8 } from 'node:buffer';
import path from 'node:path';
import { analyse } from 'chardet';
import iconv from 'iconv-lite';
import Papa from 'papaparse';
import { DataError, isBlank, tidy, type Grid, type ReadOptions, type Row } from './input';

/** A comma comes last, since it also turns up inside numbers and sentences. */
const DELIMITERS = ['\t', ';', '|', ','];
const SAMPLE = 64 * 1024;

export function readCsv(file: string, bytes: Buffer, options: ReadOptions): Grid {
  const notes: string[] = [];
  const encoding = options.encoding ?? encodingOf(bytes, notes);
  if (!iconv.encodingExists(encoding))
    throw new DataError(`${file}: the encoding ${String(encoding)} is not known. Give one with --encoding.`);
  const whole = iconv
    .decode(bytes, encoding)
    .replace(/\r\n?/g, '\n')
    // DOS programs end a file with Ctrl+Z.
    .replaceAll('\x1a', '');
  if (whole.slice(0, SAMPLE).includes('\0'))
    throw new DataError(`${file} holds NUL characters, so it is not text in ${encoding}. Nor is it an .xlsx workbook.`);
  // Excel's own way to name the delimiter.
  const [hint = '', declared] = /^"?sep=(.)"?.*/i.exec(whole) ?? [];
  const text = whole.slice(hint.length);
  const delimiter = options.delimiter ?? declared ?? delimiterOf(text);

  const rows: Row[] = [];
  let line = 1;
  Papa.parse<string[]>(withoutPadding(text, delimiter), {
    delimiter,
    newline: '\n',
    step({ data, errors: [error] }) {
      if (error) throw new DataError(`${file}:${line}: a quoted field is not closed properly (${error.message}).`);
      const row = { line, cells: data.map(tidy) };
      if (!isBlank(row)) rows.push(row);
      line++;
      for (const cell of data) if (cell.includes('\n')) line += cell.split('\n').length - 1;
    },
  });
  return { source: file, label: path.parse(file).name, rows, delimiter, notes };
}

function encodingOf(bytes: Buffer, notes: string[]): string {
  if ((bytes[0] === 0xff && bytes[1] === 0xfe) || bytes[1] === 0) return 'utf-16le';
  if ((bytes[0] === 0xfe && bytes[1] === 0xff) || bytes[0] === 0) return 'utf-16be';
  if (isUtf8(bytes)) return 'utf-8';
  const start =
    bytes.lastIndexOf(
      10,
      bytes.findIndex((byte) => byte > 0x7f),
    ) + 1;
  const sample = bytes.subarray(start, start + SAMPLE);
  // A few accents in a table are too little for statistics, and Western Windows is by far their likeliest source.
  const western = !/[\x80-\xff]{3}/.test(sample.toString('latin1'));
  const fits = (name: string): boolean =>
    iconv.encodingExists(name) && !iconv.decode(sample, name).slice(0, -1).includes('\uFFFD');
  const words = Buffer.from(sample.toString('latin1').replace(/[\0-\x2f;|]+\d*/g, ' '), 'latin1');
  const guess = analyse(words).find(({ name, confidence }) => (!western || confidence >= 50) && fits(name))?.name;
  const encoding = !guess || guess === 'ISO-8859-1' ? 'windows-1252' : guess;
  notes.push(`it is not UTF-8, and was read as ${encoding}. If its text looks wrong, give --encoding.`);
  return encoding;
}

/** The one that splits the most lines into the same number of fields. */
function delimiterOf(text: string): string {
  const score = (delimiter: string): number => {
    const sample = withoutPadding(text.slice(0, SAMPLE), delimiter);
    const { data } = Papa.parse<string[]>(sample, { delimiter, newline: '\n', preview: 100 });
    const widths = data.map(({ length }) => length).filter((width) => width > 1);
    const most = Math.max(0, ...widths.map((width) => widths.filter((other) => other === width).length));
    return most * 3 >= data.filter((cells) => cells.join('').trim()).length ? most : 0;
  };
  const scores = DELIMITERS.map(score);
  const best = Math.max(...scores);
  return (best > 0 && DELIMITERS[scores.indexOf(best)]) || ',';
}

/** People type a space after the delimiter, which would keep a quote from opening its field. */
function withoutPadding(text: string, delimiter: string): string {
  if (delimiter === ' ' || !text.includes(' "')) return text;
  const start = `(^|[\\n${delimiter.replace(/[\\\]^-]/, '\\$&')}])`;
  return text.replace(new RegExp(`${start} *("[^"]*(?:""[^"]*)*")`, 'g'), '$1$2');
}
