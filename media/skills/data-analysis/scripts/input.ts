// What the readers of the two formats have in common.
import { shorten } from '../../../../src/common/text';

/** A fault of the files or the arguments. Its message names the cause, and the remedy where there is one. */
export class DataError extends Error {}

export interface ReadOptions {
  encoding?: string;
  delimiter?: string;
  /** A line of the file, or a row of the sheet. 0 means that there is no header. */
  headerRow?: number;
  decimal?: 'point' | 'comma';
  dates?: 'dmy' | 'mdy';
  sheet?: string;
}

/** Text is trimmed, and an empty cell is `''`. Only a workbook has numbers. */
export type Cell = string | number;

export interface Row {
  /** The line or the sheet's row where it starts, from 1. */
  line: number;
  cells: Cell[];
}

export interface Grid {
  /** Names it in messages. */
  source: string;
  /** What its table is named after. */
  label: string;
  /** None is blank. */
  rows: Row[];
  delimiter?: string;
  notes: string[];
}

/** Spaces that cannot be seen would split a group in two. */
export function tidy(text: string): string {
  return text
    .replace(/[\u00a0\u202f]/g, ' ')
    .trim()
    .normalize();
}

export function isBlank({ cells }: Row): boolean {
  return cells.every((cell) => cell === '');
}

/** For a message: in quotes, on one line, and short. */
export function quote(cell: Cell): string {
  const text = String(cell);
  return JSON.stringify(shorten(text, 60));
}
