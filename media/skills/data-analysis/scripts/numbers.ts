// Numbers as spreadsheets and people write them.

export type Decimal = 'point' | 'comma';

const PLAIN = /^-?(?:0|[1-9]\d{0,14})$/;
const FRACTION = /^-?(?:0|[1-9]\d{0,14})\.\d+$/;
const FULL_WIDTH = /[\uff01-\uff5e]/g;
const UNIT = /^(?:[A-Z]{0,2}\p{Sc}|EUR|USD|GBP|CHF)\s?|\s?(?:\p{Sc}|%|EUR|USD|GBP|CHF)$/u;
const form = (group: string, mark: string): RegExp =>
  new RegExp(
    `^(0|[1-9]\\d*|[1-9]\\d{0,2}(?:(?:[${group}]\\d{2})*[${group}]\\d{3})+)?(?:[${mark}](\\d*))?([eE][-+]?\\d+)?$`,
  );
const FORMS = { point: form(",'’\\s", '.'), comma: form(".'’\\s", ',') };

/** `undefined` for what is no number, and for what is rather a code: a leading zero, or more digits than a number keeps. */
export function parseNumber(text: string, decimal: Decimal): number | undefined {
  if (PLAIN.test(text) || (decimal === 'point' && FRACTION.test(text))) return Number(text);
  if (text.length > 60) return undefined;
  const { digits, negative } = split(text.replace(FULL_WIDTH, (sign) => sign.normalize('NFKC')));
  const [, whole = '', fraction, exponent = ''] = FORMS[decimal].exec(digits) ?? [];
  const integer = whole.replace(/\D/g, '');
  if ((!integer && !fraction) || (integer.length > 15 && fraction === undefined)) return undefined;
  const value = Number(`${negative ? '-' : ''}${integer || 0}.${fraction ?? ''}${exponent}`);
  return Number.isFinite(value) ? value : undefined;
}

/** Its currency or percent sign, or `''`. */
export function unitOf(text: string): string {
  return /^[-\d.,]*$/.test(text) ? '' : split(text).unit;
}

function split(text: string): { digits: string; negative: boolean; unit: string } {
  const bracketed = /^\(.*\)$/.test(text);
  const [, first = '', rest = ''] = /^([-−–+]?)(.*)$/s.exec(bracketed ? text.slice(1, -1) : text) ?? [];
  const unit = UNIT.exec(rest)?.[0].trim() ?? '';
  const [, second = '', digits = '', last = ''] = /^([-−–]?)(.*?)(-?)$/s.exec(rest.replace(UNIT, '')) ?? [];
  const signs = (bracketed ? '-' : '') + first + second + last;
  return { digits: signs.length > 1 ? '' : digits, negative: signs !== '' && signs !== '+', unit };
}
