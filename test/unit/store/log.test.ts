import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { createLog, listConversations, openLog } from '../../../src/store/conversations';
import { titleOf } from '../../../src/store/titles';
import { describeDamage, Log } from '../../../src/store/log';
import { testEnvironment } from '../../support/environment';

const note = (text) => ({ type: 'notice', to: 'user', text });
const texts = (log) => log.events.map(({ text }) => text);

function logOf(...words) {
  const log = createLog(testEnvironment());
  for (const word of words) log.append(note(word));
  return log;
}

function rewrite(log, change) {
  fs.writeFileSync(log.file, change(fs.readFileSync(log.file, 'utf8')));
  return new Log(log.folder);
}

describe('the event log', () => {
  it('reads back what was logged, and keeps a large event out of its lines', () => {
    const log = logOf('one', '长'.repeat(100_000), 'lone \ud800 and\u2028separator');
    assert.deepEqual(new Log(log.folder).events, log.events);
    assert.ok(fs.statSync(log.file).size < 1000);
    assert.equal(describeDamage(new Log(log.folder)), undefined);
  });

  it('is readable by the user alone', () => {
    const log = logOf('one');
    assert.equal(fs.statSync(log.file).mode & 0o077, 0);
    assert.equal(fs.statSync(log.folder).mode & 0o077, 0);
  });

  it('loses nothing but the last record wherever that is cut, and goes on after it', () => {
    const log = logOf('one', 'two', '三');
    const whole = fs.readFileSync(log.file);
    for (let end = whole.lastIndexOf('\n', -2) + 2; end < whole.length - 1; end++) {
      fs.writeFileSync(log.file, whole.subarray(0, end));
      new Log(log.folder).append(note('four'));
      const reopened = new Log(log.folder);
      assert.deepEqual(texts(reopened), ['one', 'two', 'four']);
      assert.match(describeDamage(reopened), /line 4 was cut short/);
      assert.deepEqual(fs.readFileSync(log.file).subarray(0, end), whole.subarray(0, end));
    }
  });

  it('keeps a last record that lacks only its line end', () => {
    const log = rewrite(logOf('one', 'two'), (text) => text.trimEnd());
    log.append(note('three'));
    assert.deepEqual(texts(new Log(log.folder)), ['one', 'two', 'three']);
    assert.deepEqual(log.damage, []);
  });

  it('reads past a line of zeros, and changes nothing by reading', () => {
    const log = rewrite(logOf('one', 'two', 'three'), (text) =>
      text.replace(/^.*"two".*$/m, (line) => '\0'.repeat(line.length)),
    );
    const before = fs.readFileSync(log.file);
    assert.deepEqual(texts(new Log(log.folder)), ['one', 'three']);
    assert.deepEqual(fs.readFileSync(log.file), before);
  });

  it('tells which line was altered, or follows one that was removed', () => {
    assert.deepEqual(rewrite(logOf('one', 'two', 'three'), (text) => text.replace('two', '2')).damage, [
      { line: 3, kind: 'altered' },
    ]);
    assert.deepEqual(rewrite(logOf('one', 'two', 'three'), (text) => text.replace(/.*"two".*\n/, '')).damage, [
      { line: 3, kind: 'altered' },
    ]);
  });

  it('opens after its line endings were converted', () => {
    const log = rewrite(logOf('one', 'two'), (text) => text.replaceAll('\n', '\r\n'));
    assert.deepEqual([texts(log), log.damage], [['one', 'two'], []]);
  });

  it('keeps the other events when a large one has lost its content', () => {
    const log = logOf('one', 'x'.repeat(50_000), 'three');
    fs.rmSync(path.join(log.folder, 'blobs'), { recursive: true });
    assert.deepEqual(texts(new Log(log.folder)), ['one', 'three']);
    assert.match(describeDamage(new Log(log.folder)), /line 3 cannot be read/);
  });

  it('goes on in a file that a power cut has emptied', () => {
    const log = rewrite(logOf('one'), () => '');
    log.append(note('two'));
    assert.deepEqual(texts(new Log(log.folder)), ['two']);
  });

  it('refuses a later format by name', () => {
    assert.throws(
      () => rewrite(logOf(), (text) => text.replace('"version":1', '"version":2')),
      /newer Belay.*format 2/,
    );
  });

  it("has one writer at a time, who first reads the other's events", () => {
    const first = logOf('one');
    const second = new Log(first.folder);
    const release = first.hold();
    first.append(note('two'));
    assert.equal(second.busy(), true);
    assert.throws(() => second.append(note('lost')), /running in another window or terminal/);
    release();
    second.append(note('three'));
    first.append(note('four'));
    assert.deepEqual(texts(first), ['one', 'two', 'three', 'four']);
    assert.deepEqual(new Log(first.folder).damage, []);
  });

  it("respects another machine's claim until it is no longer renewed", () => {
    const log = logOf();
    const claim = path.join(log.folder, 'writer.elsewhere.7.1.ab');
    fs.writeFileSync(claim, '');
    assert.throws(() => log.append(note('early')), /process 7/);
    fs.utimesSync(claim, 1, 1);
    log.append(note('late'));
    assert.deepEqual(texts(log), ['late']);
  });
});

describe("a workspace's conversations", () => {
  it('are listed by last use, each under its first message', async () => {
    const place = testEnvironment();
    const [older, newer] = [createLog(place), createLog(place)];
    newer.append({ type: 'user_message', parts: [{ type: 'text', text: ' fix\nthe test ' }] });
    fs.utimesSync(older.file, 1, 1);
    assert.deepEqual(await Promise.all(listConversations(place).map(({ folder }) => titleOf(folder))), [
      'fix the test',
      '',
    ]);
    assert.equal(openLog(place, 'last').id, newer.id);
  });

  it("are not another workspace's, and an id is never a path", () => {
    const place = testEnvironment();
    const { id } = createLog(place);
    assert.throws(() => openLog({ ...testEnvironment(), home: place.home }, 'last'), /no conversation yet/);
    assert.throws(() => openLog(place, `../conversations/${id}`), /no conversation/);
  });
});
