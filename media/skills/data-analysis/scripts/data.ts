// The skill's command line. The build bundles it, with its libraries, as `data.mjs`.
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { drawChart, MAX_ROWS } from './chart';
import { describe, openDatabase, query } from './database';
import { DataError, type ReadOptions } from './input';
import { readTables } from './tables';

const USAGE = `Usage:
  data.mjs schema FILE...
  data.mjs sql QUERY FILE... [--limit N]
  data.mjs chart QUERY FILE... --out FILE.svg [--kind bar|line|scatter] [--title TEXT]
Reading: --encoding NAME, --delimiter CHAR, --header-row N, --decimal point|comma, --dates dmy|mdy, --sheet NAME`;
const FLAGS = [
  'limit',
  'out',
  'kind',
  'title',
  'encoding',
  'delimiter',
  'header-row',
  'decimal',
  'dates',
  'sheet',
] as const;
type Flags = Partial<Record<(typeof FLAGS)[number], string>>;

async function main(): Promise<string> {
  if (parseInt(process.versions.node) < 20) {
    throw new DataError(`This skill needs Node.js 20 or later, and the node on PATH is ${process.version}.`);
  }
  const options = Object.fromEntries(FLAGS.map((flag) => [flag, { type: 'string' as const }]));
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const flags: Flags = values;
  const [command = '', ...files] = positionals;
  const sql = command === 'schema' ? '' : (files.shift() ?? '');
  if (!['schema', 'sql', 'chart'].includes(command) || !files.length) throw new DataError(USAGE);
  const { out = '', title } = flags;
  const kind = oneOf(flags, 'kind', ['bar', 'line', 'scatter']) ?? 'bar';
  const limit = count(flags, 'limit') ?? 100;
  if (command === 'chart' && !/\.svg$/i.test(out)) throw new DataError('chart needs --out FILE.svg.');

  const tables = await readTables(files, readOptions(flags));
  for (const { source, notes } of tables) for (const note of notes) console.error(`Note: ${source}: ${note}`);
  const database = await openDatabase(tables);
  if (command === 'schema') return tables.map((table) => describe(database, table)).join('\n\n');
  const result = query(database, tables, sql, command === 'sql' ? limit : MAX_ROWS[kind]);
  if (command === 'sql') {
    if (result.truncated) console.error(`Note: only the first ${limit} rows are shown. --limit shows more.`);
    const rows = result.rows.map((row) => `\n${JSON.stringify(row)}`);
    return `{"columns":${JSON.stringify(result.columns)},"rows":[${rows.join()}]}`;
  }
  const chart = drawChart(result, kind, title);
  mkdirSync(path.dirname(out), { recursive: true });
  writeFileSync(out, chart);
  return `Wrote ${out}: a ${kind} chart of ${result.rows.length} rows (${result.columns.join(', ')}).`;
}

function readOptions(flags: Flags): ReadOptions {
  const delimiter = flags.delimiter?.replace(/^(\\t|tab)$/, '\t');
  if (delimiter !== undefined && !/^[^"\r\n]$/.test(delimiter))
    throw new DataError('--delimiter takes one character, or tab.');
  return {
    encoding: flags.encoding,
    delimiter,
    headerRow: count(flags, 'header-row'),
    decimal: oneOf(flags, 'decimal', ['point', 'comma']),
    dates: oneOf(flags, 'dates', ['dmy', 'mdy']),
    sheet: flags.sheet,
  };
}

function oneOf<const Choice extends string>(flags: Flags, flag: keyof Flags, choices: Choice[]): Choice | undefined {
  const choice = choices.find((candidate) => candidate === flags[flag]);
  if (choice === flags[flag]) return choice;
  throw new DataError(`--${flag} is one of ${choices.join(', ')}.`);
}

function count(flags: Flags, flag: keyof Flags): number | undefined {
  const text = flags[flag];
  if (text !== undefined && !/^\d+$/.test(text)) throw new DataError(`--${flag} takes a whole number.`);
  return text === undefined ? undefined : Number(text);
}

try {
  console.log(await main());
} catch (error) {
  console.error(`Error: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
