// What redaction masks in real source trees, and how its time grows.
// Usage: npx tsx test/bench/redaction.bench.ts [--show] [FOLDER…]. The default is this project's node_modules/zod.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { createRedactor } from '../../src/policy/redactor';
import { testEnvironment } from '../support/environment';
import { REPOSITORY } from '../support/folders';

const LOCKFILE = /(?:^|[.-])lock(?:\.json|\.yaml)?$|^go\.sum$|shrinkwrap/i;
const show = process.argv.includes('--show');
const named = process.argv.slice(2).filter((arg) => arg !== '--show');

for (const folder of named.length > 0 ? named : [path.join(REPOSITORY, 'node_modules/zod')]) {
  const redactor = createRedactor(testEnvironment());
  const total = { files: 0, lines: 0, bytes: 0, masked: 0, lockfiles: 0, lockfilesChanged: 0, ms: 0 };
  const rules = {};
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())) {
    const file = path.join(entry.parentPath, entry.name);
    const text = readFileSync(file, 'utf8');
    if (text.includes('\0')) continue;
    const began = performance.now();
    const result = redactor.redact(text);
    total.ms += performance.now() - began;
    const before = text.split('\n');
    const changed = result.text.split('\n').flatMap((line, index) => (line === before[index] ? [] : index));
    total.files++;
    total.lines += before.length;
    total.bytes += text.length;
    total.masked += changed.length;
    total.lockfiles += Number(LOCKFILE.test(entry.name));
    total.lockfilesChanged += Number(LOCKFILE.test(entry.name) && changed.length > 0);
    for (const [rule, count] of Object.entries(result.redactions)) rules[rule] = (rules[rule] ?? 0) + count;
    if (!show || changed.length === 0) continue;
    const after = result.text.split('\n');
    for (const index of changed) {
      const from = Math.max(0, after[index].indexOf('[REDACTED') - 45);
      console.log(`  ${path.relative(folder, file)}:${index + 1}\t${before[index].slice(from, from + 100).trim()}`);
    }
  }
  const { ms, bytes, ...counts } = total;
  console.log(folder, JSON.stringify({ ...counts, rules }), `${(bytes / 1000 / ms).toFixed(0)} MB/s`);
}

const marker = (word) => `-----${word} PRIVATE ${'KEY'}-----\n`;
const PIECES = [
  'a',
  'eyJ',
  'sk-',
  'password=',
  'token="',
  'secret   ',
  '://a:',
  'Bearer ',
  'curl ',
  marker('BEGIN'),
  marker('END'),
];
console.log('time for 4 MB over time for 1 MB of a repeated piece (linear is 4):');
for (const piece of PIECES) {
  const redactor = createRedactor(testEnvironment());
  const [, small, large] = [1e5, 1e6, 4e6].map((size) => {
    const text = piece.repeat(size / piece.length);
    const began = performance.now();
    redactor.redact(text);
    return performance.now() - began;
  });
  console.log(`  ${JSON.stringify(piece).padEnd(34)} ${(large / small).toFixed(1)}  (${large.toFixed(0)} ms)`);
}
