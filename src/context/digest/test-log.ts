// Logs of Jest, Vitest, Mocha, node:test, pytest, go test, cargo and tsc.
import { stripVTControlCharacters } from 'node:util';
import { sliceText } from '../../common/text';
import { select, type TokenLimit, type Ranks } from './select';

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'));

const TOTALS = anyOf(
  /^\s*(?:Tests?(?: Suites| Files)?):?\s+\d+ (?:failed|passed|skipped|total)/, // Jest, Vitest
  /^\s+\d+ (?:passing|failing|pending)\b/, // Mocha
  /^[#ℹ] (?:tests|pass|fail) \d+$/, // node:test
  /^=* ?\d+ (?:failed|passed|errors?)\b.* in [\d.]+s/, // pytest
  /^(?:FAIL|ok)\s+\S+\s+(?:[\d.]+s|\(cached\)|\[\w+ failed\])/, // go test
  /^test result: |^error: could not compile/, // cargo
  /^Found \d+ errors?\b/, // tsc
);
const COMPILER_ERROR = anyOf(/\berror TS\d+:/, /^error(?:\[E\d+\])?: /, /^\S+\.go:\d+:\d+: /);
/** Where the account of one failure begins. */
const FAILURE = anyOf(
  /^\s*● (?!Console)/, // Jest
  /^\s*FAIL\s/, // Jest, Vitest
  /^\s+\d+\) \S/, // Mocha
  /^\s*(?:✖|not ok \d+) /, // node:test
  /^_{3,} .+ _{3,}$|^(?:FAILED|ERROR) \S+/, // pytest
  /^\s*--- FAIL: |^panic: /, // go test
  /^---- .+ ----$/, // cargo
  COMPILER_ERROR,
);
/** A failure that is only named here, with its account elsewhere. */
const FAILED = /^\s*[✕×] | \.\.\. FAILED$|::\S+ FAILED/;
/** Ends an account: a test that passed, or output that a test printed. */
const UNRELATED = anyOf(
  /^\s*(?:[✓✔√▶]|ok \d+ |PASS\b|# Subtest|--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT))| \.\.\. ok$|::\S+ PASSED/,
  /^-+ Captured |^std(?:out|err) \||^\s*(?:● Console|console\.\w+)$|^={3,} .+ ={3,}$|^failures:$/,
);
const ASSERTION =
  /^E\s|^\s*[-+>→] |(?:Error|Exception)\b|\b(?:[Ee]xpected|[Rr]eceived|expect|assert\w*|panicked|left|right|error)\b/;
const LOCATION = /\.\w{1,5}(?::\d+|\(\d+,\d+\))/;
const FRAME = /^\s*(?:at |❯ )|^\s*\S[^:]* \(\S+:\d+:\d+\)$|^\t\S+\.go:\d+/;
const LIBRARY = /node_modules|\(node:|at node:|site-packages|\/rustc\/|\/src\/(?:testing|runtime)\//;
const NOISE = /^\s*(?:duration_ms|failureType|generatedMessage|operator)\b|^\s*(?:---|\.\.\.|[|~^⎯_\s]*)$/;

const MAX_ACCOUNT = 80;
const MAX_FRAMES = 3;
/** The details of this many failures are kept before even the name of a later one is. */
const FIRST_FAILURES = 3;

/** Failing tests, assertions, file and line, the top of each stack and the totals. `undefined` for any other text. */
export function digestTestLog(text: string, limit: TokenLimit): string | undefined {
  const lines = stripVTControlCharacters(text)
    .split(/\r?\n/)
    .map((line) => sliceText(line, 0, 500));
  if (!lines.some((line) => TOTALS.test(line) || /\berror TS\d+:|^\s*--- FAIL: /.test(line))) return undefined;

  const ranks: Ranks = [];
  let failures = 0;
  lines.forEach((line, index) => {
    if (TOTALS.test(line)) ranks[index] = line.startsWith('ok') ? 7 : 0;
    else if (FAILURE.test(line)) failures += rankAccount(lines, index, ranks, failures < FIRST_FAILURES ? 1 : 4);
    else if (FAILED.test(line) || (/\bwarn(?:ing)?\b/i.test(line) && !UNRELATED.test(line))) ranks[index] ??= 7;
  });
  // The host's own words, such as the exit status, stand at either end.
  for (const index of [0, lines.findLastIndex((line) => line.trim())]) ranks[index] = 0;
  for (let index = Math.max(0, lines.length - 5); index < lines.length; index++) ranks[index] ??= 8;
  return select(lines, ranks, limit);
}

/** Ranks one failure's lines from `base` to `base + 2`. Returns 1 when it says more than its name. */
function rankAccount(lines: readonly string[], start: number, ranks: Ranks, base: number): number {
  const header = lines[start] ?? '';
  ranks[start] = base;
  // With -v, go prints a test's messages before its verdict.
  const run = /^\s*--- FAIL/.test(header) ? lines.slice(Math.max(0, start - 10), start) : [];
  const messages = run.length - 1 - run.findLastIndex((line) => !/^\s+\S+\.go:\d+: |^ {8}/.test(line));
  for (let index = start - messages; index < start; index++) ranks[index] ??= base + 1;

  let frames = 0;
  let told = messages;
  for (let index = start + 1; index < Math.min(lines.length, start + MAX_ACCOUNT); index++) {
    const line = lines[index] ?? '';
    if (FAILURE.test(line) || TOTALS.test(line) || UNRELATED.test(line)) break;
    if (NOISE.test(line)) continue;
    if (!FRAME.test(line)) {
      const key = ASSERTION.test(line) || LOCATION.test(line) || told < 2;
      ranks[index] = base + (key && !/^\s+\d+: /.test(line) ? 1 : 2);
      told++;
    } else if (!LIBRARY.test(line) && frames < MAX_FRAMES) {
      ranks[index] = base + (frames++ ? 2 : 1);
    } else if (/^\s+\d+: |\)$/.test(lines[index - 1] ?? '') && !FRAME.test(lines[index - 1] ?? '')) {
      // cargo and go name a frame's function on the line before.
      ranks[index - 1] = undefined;
    }
  }
  return told > 0 || COMPILER_ERROR.test(header) ? 1 : 0;
}
