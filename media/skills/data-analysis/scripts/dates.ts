// Dates as spreadsheets and people write them, turned into the ISO text that SQLite's functions take.

export type Order = 'dmy' | 'mdy';

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const TIME = /(?:T|,? +)(\d{1,2}):(\d\d)(?::(\d\d)(\.\d+)?)? ?([ap]m)? ?(Z|UTC|[-+]\d\d:?\d\d)?$/i;
const PARTS = /^(\d{1,4}|[a-z]{3,9})(?:[-/]|\.? |\.)(\d{1,2}|[a-z]{3,9})(?:[-/]|[.,]? |\.)(\d{1,4})$/i;

/** `order` is for a date such as 01/02/2024. */
export function parseDate(text: string, order: Order): string | undefined {
  if (text.length > 50) return undefined;
  const time = TIME.exec(text);
  const [, a = '', b = '', c = ''] = PARTS.exec(time ? text.slice(0, time.index) : text) ?? [];
  const monthFirst = /^\D/.test(a) || (order === 'mdy' && /^\d/.test(b));
  const [year, month, day] = /^\d{4}$/.test(a) ? [a, b, c] : monthFirst ? [c, a, b] : [c, b, a];
  // 1.2.34 is a version.
  if (!/^(\d\d){1,2}$/.test(year) || (year.length === 2 && /^\d\.|\.\d\./.test(text))) return undefined;
  // Two digits are read as Excel reads them.
  const fullYear = year.length === 4 ? Number(year) : Number(year) + (Number(year) < 30 ? 2000 : 1900);
  const index = /^\d/.test(month)
    ? Number(month) - 1
    : MONTHS.findIndex((name) => name.startsWith(month.toLowerCase()));
  const date = new Date(Date.UTC(fullYear, index, Number(day)));
  if (date.getUTCMonth() !== index || date.getUTCFullYear() !== fullYear) return undefined;
  const clock = time ? clockOf(time) : '';
  return clock === undefined ? undefined : date.toISOString().slice(0, 10) + clock;
}

function clockOf([, hours = '', minutes = '', seconds = '00', fraction = '', half, zone = '']: RegExpExecArray):
  string | undefined {
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours);
  if (hour > 23 || Number(minutes) > 59 || Number(seconds) > 59) return undefined;
  const offset = /^[-+]/.test(zone) ? zone.replace(/:?(\d\d)$/, ':$1') : '';
  const clock = ` ${String(hour).padStart(2, '0')}:${minutes}:${seconds}${fraction.replace(/^\.0+$/, '')}${offset}`;
  return clock === ' 00:00:00' ? '' : clock;
}
