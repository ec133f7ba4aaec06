// Which values of a `.env` file are secret. `PORT=3000` and `NODE_ENV=production` are not.
import type { KnownSecrets } from './known';
import { isDistinctive, looksGenerated } from './shapes';
import { findFramed } from './tokens';

const ENTRY =
  /^[ \t]*(?:#[ \t]*)?(?:export[ \t]+)?(([\w.-]+)[ \t]*[=:][ \t]*)(?:(?:"((?:[^"\\]|\\[^]){0,16384})"|'([^']{0,16384})'|`([^`]{0,16384})`)(?=;?[ \t]*(?:#|$))|(.*))/gm;
const SECRET_NAME =
  /secret|token|passw|passphrase|credential|(?:^|[_.-])(?:pass|pwd?|pin|key|apikey|auth|salt|pepper|seed|mnemonic|private|cookie)s?(?:$|[_.\d-])/i;
/** Names of things about a secret, such as `TOKEN_TTL`. */
const ABOUT =
  /_(?:url|uri|host|port|path|file|dir|name|user|username|email|domain|region|ttl|timeout|expiry|expires(?:_in)?|length|size|type|mode|method|provider|algorithm|header|prefix|enabled|issuer|audience)$|(?:^|_)(?:max|min|num)_/i;
const PUBLIC =
  /(?:^|_)(?:id|uuid|guid|sha|sha\d+|hash|commit|digest|checksum|revision|version|tag|image|model|bucket)$/i;
const LOCATION = /^(?:[a-z][a-z\d+]*:\/\/|[.~]{0,2}\/[\w.-]+\/|[\w.-]+\.[a-z]{2,6}(?::\d+)?$)/;

export function isEnvFile(name: string): boolean {
  return /^\.env(?:rc$|$|[._-])|\.env$|^\.dev\.vars$/i.test(name) && !/example|sample|template|\.dist$/i.test(name);
}

export function learnEnvFile(known: KnownSecrets, text: string): void {
  for (const { start, end, rule } of findFramed(text)) {
    if (isDistinctive(text.slice(start, end))) known.learn(text.slice(start, end), rule);
  }
  for (const [, label = '', name = '', double, single, back, bare] of text.matchAll(ENTRY)) {
    const value = double ?? single ?? back ?? bare?.replace(/(?:^|\s)#.*/, '').trim() ?? '';
    if (!isSecret(name, value)) continue;
    const quote = double !== undefined ? '"' : single !== undefined ? "'" : back !== undefined ? '`' : '';
    if (!isDistinctive(value)) known.learn(value, 'env-file', label + quote);
    // As the file spells it, as a program prints it, and as it stands in JSON or a URL.
    const unescaped = double?.replace(/\\(.)/g, (_, char: string) => (char === 'n' ? '\n' : char)) ?? value;
    const lines = [value, unescaped].flatMap((form) => form.split(/\r?\n/)).filter((line) => !/-----/.test(line));
    for (const line of lines.filter(isDistinctive)) {
      for (const form of [line, JSON.stringify(line).slice(1, -1), encodeURIComponent(line.toWellFormed())]) {
        known.learn(form, 'env-file');
      }
    }
  }
}

function isSecret(name: string, value: string): boolean {
  if (/^(?:|true|false|null|none|\$[A-Z_\d]+|\$\{[^}]*\}|\$\(.*\))$/.test(value)) return false;
  if (SECRET_NAME.test(name) && !ABOUT.test(name)) return !/^[01]$/.test(value);
  return !PUBLIC.test(name) && !LOCATION.test(value) && looksGenerated(value);
}
