import path from 'node:path';
import { unzipSync } from 'fflate';
import readExcelFile from 'read-excel-file/node';
import { DataError, isBlank, tidy, type Cell, type Grid, type ReadOptions } from './input';

const MAX_UNPACKED_MB = 200;

export async function readWorkbook(file: string, bytes: Buffer, { sheet: wanted }: ReadOptions): Promise<Grid[]> {
  const all = await sheetsOf(file, bytes).catch((error: unknown) => {
    if (error instanceof DataError) throw error;
    throw new DataError(`${file} cannot be read as an .xlsx workbook: ${error instanceof Error ? error.message : ''}`);
  });
  const chosen = all.filter(({ sheet }) => wanted === undefined || sheet === wanted);
  if (!chosen.length) {
    throw new DataError(
      `${file} has no sheet "${wanted ?? ''}". Its sheets: ${all.map(({ sheet }) => sheet).join(', ')}.`,
    );
  }
  const sheets = chosen
    .map(({ sheet, data }) => ({
      sheet,
      rows: data.map((cells, index) => ({ line: index + 1, cells: cells.map(cellOf) })).filter((row) => !isBlank(row)),
    }))
    .filter(({ rows }) => rows.length);
  const { name } = path.parse(file);
  return sheets.map(({ sheet, rows }) => ({
    source: `${file}[${sheet}]`,
    label: sheets.length > 1 || all.length > chosen.length ? `${name} ${sheet}` : name,
    rows,
    notes: [],
  }));
}

async function sheetsOf(file: string, bytes: Buffer): Promise<{ sheet: string; data: unknown[][] }[]> {
  let unpacked = 0;
  unzipSync(bytes, {
    filter({ name, originalSize }) {
      if (name.endsWith('.xml')) unpacked += originalSize;
      return false;
    },
  });
  if (unpacked > MAX_UNPACKED_MB * 2 ** 20) throw new DataError(`${file} unpacks to more than ${MAX_UNPACKED_MB} MB.`);
  return readExcelFile(bytes);
}

function cellOf(value: unknown): Cell {
  if (typeof value === 'number') return value;
  if (typeof value === 'boolean') return String(value);
  if (!(value instanceof Date)) return typeof value === 'string' ? tidy(value.replace(/\r\n?/g, '\n')) : '';
  // A workbook holds a time as a fraction of a day, which is seldom exact, and a time alone on its day zero.
  const [day = '', time = ''] = new Date(Math.round(value.getTime() / 1000) * 1000)
    .toISOString()
    .slice(0, 19)
    .split('T');
  if (day < '1900') return time;
  return time === '00:00:00' ? day : `${day} ${time}`;
}
