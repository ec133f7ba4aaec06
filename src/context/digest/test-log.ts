// Logs of Jest, Vitest, Mocha, node:test, pytest, go test, cargo and tsc.
import { stripVTControlCharacters } from 'node:util';
import { sliceText } from '../../common/text';
import { ALARM, select, type TokenLimit, type Ranks } from './select';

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
  /^---- .+ ----$|^thread '.*' (?:\(\d+\) )?panicked at /, // cargo
  COMPILER_ERROR,
);
/** A failure that is only named here, with its account elsewhere. */
const FAILED = /^\s*[✕×] | \.\.\. FAILED$|::\S+ FAILED/;
/** Ends an account: a test that passed, or output that a test printed. */
const UNRELATED = anyOf(
  /^\s*(?:[✓✔√▶]|ok \d+ |PASS\b|# Subtest|--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT|NAME))| \.\.\. ok$|::\S+ PASSED/,
  /^-+ Captured |^std(?:out|err) \||^\s*(?:● Console|console\.\w+)$|^={3,} .+ ={3,}$|^failures:$/,
);
const ASSERTION =
  /^E\s|^\s*[-+>→] |(?:Error|Exception)\b|\b(?:[Ee]xpected|[Rr]eceived|expect|assert\w*|panicked|left|right|error)\b/;
const LOCATION = /\.\w{1,5}(?::\d+|\(\d+,\d+\))/;
const FRAME = /^\s*(?:at |❯ )|^\s*\S[^:]* \(\S+:\d+:\d+\)$|^\t\S+\.go:\d+/;
const LIBRARY = /node_modules|\(node:|at node:|site-packages|\/rustc\/|\/src\/(?:testing|runtime)\//;
const NOISE = /^\s*(?:duration_ms|failureType|generatedMessage|operator)\b|^\s*(?:---|\.\.\.|[|~^⎯_…\s]*)$/;

/** With -v, go prints a test's messages under its name as it runs, and its verdict when its parent ends. */
const GO_RUN = /^=== (?:RUN|CONT|NAME) +(\S+)/;
const GO_VERDICT = /^\s*--- (PASS|SKIP|FAIL): (\S+)/;
const NOTABLE = anyOf(TOTALS, FAILURE, FAILED, GO_RUN, GO_VERDICT);

const MAX_LINE = 500;
const MAX_ACCOUNT = 80;
const MAX_FRAMES = 3;
const MAX_ALARMS = 30;
const MAX_GO_MESSAGES = 12;
/** The characters of go's messages that may wait for a verdict. Past this, the oldest are forgotten. */
const MAX_WAITING = 2_000_000;
/** The details of this many failures are kept before even the name of a later one is. */
const FIRST_FAILURES = 3;
const RANK = { totals: 0, first: 1, later: 4, named: 7, ending: 8, alarm: 9 };

/** `at` orders the lines. */
interface Line {
  at: number;
  text: string;
}

/** The lines of one failure. Their `rank` counts from that of `header`, which is known once the account has ended. */
interface Account {
  header: Line;
  lines: (Line & { rank: number })[];
  length: number;
  frames: number;
  /** It says why or where the test failed, not only that it did. */
  explains: boolean;
}

/** Ranks the lines of a log as they come, and holds only those that have a rank. */
export class TestLog {
  /** The text is from a test runner or a compiler. */
  recognised = false;
  private ranked: (Line & { rank: number })[] = [];
  private account?: Account;
  private explained = 0;
  private alarms = 0;
  private readonly waiting = new Map<string, Line[]>();
  private waitingSize = 0;
  private running?: Line[];

  /** `false` when taking these lines would change nothing. */
  wants(lines: readonly string[]): boolean {
    const notable = (line: string): boolean => NOTABLE.test(line) || (this.alarms < MAX_ALARMS && ALARM.test(line));
    return Boolean(this.account ?? this.running) || lines.some((line) => notable(sliceText(line, 0, MAX_LINE)));
  }

  /** The lines get the positions from `start` on. */
  take(lines: readonly string[], start: number): void {
    lines.forEach((text, index) => this.takeLine({ at: start + index, text: sliceText(text, 0, MAX_LINE) }));
  }

  /** Forgets all but the best lines, of `characters` in all. */
  trim(characters: number): void {
    let left = characters;
    const best = this.ranked.sort((a, b) => a.rank - b.rank).filter(({ text }) => (left -= text.length + 1) >= 0);
    this.ranked = best.map((line) => ({ ...line, text: detached(line.text) }));
  }

  /** Ends the log, and returns its ranked lines in order. */
  finish(): (Line & { rank: number })[] {
    this.endAccount();
    return this.ranked.filter(({ rank }) => !this.recognised || rank < RANK.alarm).sort((a, b) => a.at - b.at);
  }

  private takeLine(line: Line): void {
    const { text } = line;
    const totals = TOTALS.test(text);
    // cargo's panic starts an account only with --nocapture. Otherwise it follows the test's name.
    const failure =
      FAILURE.test(text) && !(text.startsWith('thread ') && this.account?.header.text.startsWith('---- '));
    const unrelated = UNRELATED.test(text);
    const { account } = this;
    if (account && (totals || failure || unrelated || ++account.length >= MAX_ACCOUNT)) this.endAccount();
    const messages = this.followGo(line);
    this.recognised ||= totals || /\berror TS\d+:|^\s*--- FAIL: /.test(text);
    if (totals) this.ranked.push({ ...line, rank: /^(?:test result: )?ok/.test(text) ? RANK.named : RANK.totals });
    else if (failure) {
      const explains = messages.length > 0 || COMPILER_ERROR.test(text) || LOCATION.test(text);
      const lines = messages.map((message) => ({ ...message, rank: 1 }));
      this.account = { header: line, lines, length: 0, frames: 0, explains };
    } else if (this.account) addTo(this.account, line);
    else if (FAILED.test(text)) this.ranked.push({ ...line, rank: RANK.named });
    else if (!unrelated && this.alarms < MAX_ALARMS && ALARM.test(text)) {
      this.alarms++;
      this.ranked.push({ ...line, rank: /\bwarn/i.test(text) ? RANK.named : RANK.alarm });
    }
  }

  private endAccount(): void {
    if (!this.account) return;
    const { header, lines, explains } = this.account;
    this.account = undefined;
    const base = explains && this.explained++ < FIRST_FAILURES ? RANK.first : RANK.later;
    this.ranked.push({ ...header, rank: base });
    // What follows a bare name is mostly what the next test printed.
    for (const line of lines) this.ranked.push({ ...line, rank: explains ? base + line.rank : RANK.ending });
  }

  /** For the verdict of a go test that failed, returns the last messages that it printed, under its name. */
  private followGo(line: Line): Line[] {
    const name = GO_RUN.exec(line.text)?.[1];
    const [, verdict, ended] = GO_VERDICT.exec(line.text) ?? [];
    if (ended) {
      const lines = this.release(ended);
      this.running = undefined;
      return verdict === 'FAIL' && lines.length > 1 ? lines : [];
    }
    if (name) {
      this.running = this.waiting.get(name) ?? [];
      this.waiting.set(detached(name), this.running);
      if (this.running.length) return [];
    } else if (!this.running || !/^\s+\S+\.go:\d+: |^ {8}/.test(line.text)) return [];
    this.running.push({ ...line, text: detached(line.text) });
    const dropped = this.running.length > MAX_GO_MESSAGES ? this.running.splice(1, 1)[0] : undefined;
    this.waitingSize += line.text.length - (dropped?.text.length ?? 0);
    if (this.waitingSize > MAX_WAITING) {
      for (const oldest of this.waiting.keys()) if (this.waitingSize > MAX_WAITING * 0.9) this.release(oldest);
    }
    return [];
  }

  private release(test: string): Line[] {
    const lines = this.waiting.get(test) ?? [];
    this.waiting.delete(test);
    for (const { text } of lines) this.waitingSize -= text.length;
    return lines;
  }
}

/** A piece of a string keeps the whole string in memory, and a copy does not. */
function detached(text: string): string {
  return Buffer.from(text).toString();
}

function addTo(account: Account, line: Line): void {
  const { text } = line;
  const { lines } = account;
  if (NOISE.test(text)) return;
  if (!FRAME.test(text)) {
    const key = ASSERTION.test(text) || LOCATION.test(text);
    account.explains ||= key;
    lines.push({ ...line, rank: (key || lines.length < 2) && !/^\s+\d+: /.test(text) ? 1 : 2 });
  } else if (!LIBRARY.test(text) && account.frames < MAX_FRAMES) {
    account.explains = true;
    lines.push({ ...line, rank: account.frames++ ? 2 : 1 });
  } else {
    // cargo and go name a frame's function on the line before.
    const before = lines.at(-1);
    if (before?.at === line.at - 1 && /^\s+\d+: |\)$/.test(before.text) && !FRAME.test(before.text)) lines.pop();
  }
}

/** Failing tests, assertions, file and line, the top of each stack and the totals. `undefined` for any other text. */
export function digestTestLog(text: string, limit: TokenLimit): string | undefined {
  const lines = stripVTControlCharacters(text).split(/\r?\n/);
  const log = new TestLog();
  log.take(lines, 0);
  if (!log.recognised) return undefined;
  const ranks: Ranks = [];
  for (const { at, rank } of log.finish()) ranks[at] = Math.min(ranks[at] ?? rank, rank);
  // The host's own words, such as the exit status, stand at either end.
  for (const index of [0, lines.findLastIndex((line) => line.trim())]) ranks[index] = RANK.totals;
  for (let index = Math.max(0, lines.length - 5); index < lines.length; index++) ranks[index] ??= RANK.ending;
  return select(lines, ranks, limit);
}
