// What a value looks like: generated, written by a person, or a stand-in for the real one.

const REFERENCE = /^[$%]\w+%?$|\$[{(]|[#{%]\{|%\(|%[sdv]$|^\{.*\}$|^<.*>$|^\[.*\]$|^\$env:|REDACTED/i;
const STAND_IN = /x{5}|\*{3}|\.{3}|…|^your[-_ ]?(api|secret|token|pass|key|access)|[-_ ]here$|placeholder/i;
const NOTHING = /^(true|false|null|nil|none|undefined|yes|no|on|off|string|change[-_]?me|pass|password|secret|token)$/i;

/** A variable, a template or a word that only marks where the secret would go. */
export function isStandIn(value: string): boolean {
  return value === '' || REFERENCE.test(value) || STAND_IN.test(value) || NOTHING.test(value);
}

/** Generated text changes between capitals, small letters and digits far more often than words and names do. */
export function looksGenerated(value: string): boolean {
  if (value.length < 16 || !/^[\w+/=.~:!@#$%^&*()-]+$/.test(value) || new Set(value).size < 8) return false;
  const pieces = value.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  const mixed = /\d/.test(value) ? /[a-z]/i.test(value) : /[a-z]/.test(value) && /[A-Z]/.test(value);
  return mixed && pieces.join('').length / pieces.length < (/\d/.test(value) ? 3.4 : 2.6);
}

/** Unlikely to stand anywhere by chance, so that masking it everywhere hides nothing else. */
export function isDistinctive(value: string): boolean {
  if (value.length < 8 || new Set(value).size < 5) return false;
  return value.length >= 12 || (/\p{L}/u.test(value) && /[^\p{L}_ .-]/u.test(value));
}
