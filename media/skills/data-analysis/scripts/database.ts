// The tables in SQLite, compiled to WebAssembly and held in memory.
import initSqlJs, { type Database, type SqlValue } from 'sql.js';
import { sliceText } from '../../../../src/common/text';
import type { Value } from './columns';
import { DataError, quote } from './input';
import type { Table } from './tables';

/** A date is declared as text: SQLite would make a number of one that looks like it. */
const AFFINITY = { integer: 'INTEGER', real: 'REAL', date: 'TEXT', text: 'TEXT' };

export interface Result {
  columns: string[];
  rows: Value[][];
  /** There are more rows than were asked for. */
  truncated: boolean;
}

export async function openDatabase(tables: readonly Table[]): Promise<Database> {
  const sqlite = await initSqlJs();
  const database = new sqlite.Database();
  database.run('BEGIN');
  for (const { name, columns, length } of tables) {
    database.run(
      `CREATE TABLE "${name}" (${columns.map((column) => `"${column.name}" ${AFFINITY[column.type]}`).join()})`,
    );
    const insert = database.prepare(`INSERT INTO "${name}" VALUES (${columns.map(() => '?').join()})`);
    for (let row = 0; row < length; row++) insert.run(columns.map(({ values }) => values[row] ?? null));
    insert.free();
  }
  return database.run('COMMIT');
}

/** Runs every statement, and returns the last result. */
export function query(database: Database, tables: readonly Table[], sql: string, limit: number): Result {
  let result: Result | undefined;
  try {
    for (const statement of database.iterateStatements(sql)) {
      const columns = statement.getColumnNames();
      const rows: Value[][] = [];
      while (rows.length <= limit && statement.step()) rows.push(statement.get().map(valueOf));
      if (columns.length) result = { columns, rows: rows.slice(0, limit), truncated: rows.length > limit };
    }
  } catch (error) {
    const known = tables.map(({ name, columns }) => `${name}(${columns.map((column) => column.name).join(', ')})`);
    throw new DataError(
      `SQLite: ${error instanceof Error ? error.message : String(error)}. The tables: ${known.join('; ')}.`,
    );
  }
  if (!result) throw new DataError('The SQL has no statement that returns rows.');
  return result;
}

/** A fraction keeps the 15 digits that are exact, so that 0.1 + 0.2 shows as 0.3. */
function valueOf(value: SqlValue): Value {
  if (value instanceof Uint8Array) return `(${value.length} bytes)`;
  return typeof value === 'number' && !Number.isInteger(value) ? Number(value.toPrecision(15)) : value;
}

export function describe(database: Database, table: Table): string {
  const lines = table.columns.map(({ name, heading, type }) => {
    const ask = (sql: string): Value[][] => query(database, [table], sql, 5).rows;
    const [column, from] = [`"${name}"`, `FROM "${table.name}"`];
    const [[missing, distinct, least, most] = []] = ask(
      `SELECT count(*) - count(${column}), count(DISTINCT ${column}), min(${column}), max(${column}) ${from}`,
    );
    const commonest = (): string =>
      ask(`SELECT ${column}, count(*) ${from} WHERE ${column} NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1`)
        .map(([value, count]) => `${quote(value ?? '')} (${count ?? 0})`)
        .join(', ');
    const values = !distinct ? '' : `; ${type === 'text' ? commonest() : `${least ?? ''} to ${most ?? ''}`}`;
    const [[twins] = []] =
      type !== 'text'
        ? []
        : ask(
            `SELECT json_group_array(DISTINCT ${column}) ${from} GROUP BY lower(rtrim(${column}, '.')) HAVING count(DISTINCT ${column}) > 1`,
          );
    const spellings = twins ? `; spelt in several ways: ${sliceText(String(twins), 0, 120)}` : '';
    const written = heading && heading.toLowerCase() !== name ? ` (${quote(heading)})` : '';
    return `  ${name}${written}: ${type}, ${missing ?? 0} missing, ${distinct ?? 0} distinct${values}${spellings}`;
  });
  return [`Table ${table.name}: ${table.length} rows, from ${table.source}`, ...lines].join('\n');
}
