import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { Transcript } from '../../../src/conversation/view/transcript';
import { Log } from '../../../src/store/log';
import { panelState } from '../../../src/store/panel-state';
import { tempFolder } from '../../support/folders';

const FIXTURES = path.join(import.meta.dirname, 'fixtures');

describe('what format 1 stored', () => {
  it('is a conversation that opens whole, with every field, and can be added to', () => {
    const folder = tempFolder();
    fs.cpSync(path.join(FIXTURES, 'log-v1'), folder, { recursive: true });
    const log = new Log(folder);
    const records = fs
      .readFileSync(log.file, 'utf8')
      .trim()
      .split('\n')
      .slice(1)
      .map((line) => JSON.parse(line));
    const stored = records.map(({ seq, at, event, blob }) => ({
      ...(event ?? JSON.parse(log.blobs.get(blob))),
      seq,
      at,
    }));
    assert.deepEqual([log.events, log.damage], [stored, []]);
    assert.ok(records.some(({ blob }) => blob));

    const calls = new Transcript(log.events).items.filter(({ kind }) => kind === 'call');
    assert.deepEqual(
      calls.map(({ tool, state }) => `${tool} ${state}`),
      [
        'search_code done',
        'read_file done',
        'edit_file done',
        'run_command done',
        'run_command refused',
        'delegate done',
      ],
    );
    log.append({ type: 'notice', to: 'user', text: 'later' });
    assert.deepEqual(new Log(folder).damage, []);
  });

  it("is the panel's state", () => {
    const saved = panelState(path.join(FIXTURES, 'v1')).read();
    assert.deepEqual(saved, {
      conversation: '20261225-0a1b2c3d',
      mode: 'auto',
      profile: 'triage',
      draft: 'half a thought',
    });
  });
});
