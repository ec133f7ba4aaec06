import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { sleeper } from '../support/commands';
import { call, EDITOR_TIMEOUT, until, useSharedEditor } from '../support/editor';
import { writeFiles } from '../support/folders';

describe('moving between conversations', function () {
  this.timeout(EDITOR_TIMEOUT);
  const server = sleeper();
  const Makefile = `build:\n\t@until [ -e .git/go ]; do sleep 0.1; done; rm a.txt; ${server.command}\n`;
  const editor = useSharedEditor({ files: { Makefile, 'a.txt': 'mine\n', '.git/HEAD': '' } });
  const box = () => editor.panel.getByLabel('Message', { exact: true });
  const mode = () => editor.panel.getByLabel('Mode', { exact: true });
  async function newConversation() {
    await editor.command('Belay: New Conversation');
    await editor.panel.locator('.welcome').waitFor();
  }
  async function goBackTo(title) {
    await editor.command('Belay: Show Conversations');
    await editor.pick(title);
    await editor.panel.getByText(title, { exact: true }).waitFor();
  }

  it('leaves a job running, and its conversation keeps what it changed, also through a reload', async () => {
    editor.model.script.push(call('run_command', { command: 'make build', background: true }), 'Started.', 'Hello.');
    await editor.turn('Start the build');
    await newConversation();
    await editor.turn('Something else');
    await editor.command('Belay: Stop');
    writeFiles(editor.folder, { '.git/go': '' });
    await until(server.running);
    await editor.reload();
    await until(() => !server.running());

    await goBackTo('Start the build');
    await editor.button('Undo').first().click();
    await editor.page.getByText('it changed while a background job ran').waitFor();
    await editor.screenshot('job-of-an-earlier-conversation');
    await editor.pick('a.txt');
    await editor.page.locator('.quick-input-widget').getByRole('button', { name: 'OK' }).click();
    await until(() => fs.existsSync(path.join(editor.folder, 'a.txt')));
    assert.equal(editor.read('a.txt'), 'mine\n');
  });

  it('keeps a draft and a mode for each', async () => {
    editor.model.script.push('One.', 'Two.');
    await editor.turn('The first');
    await mode().selectOption('read-only');
    await box().fill('for the first');
    await newConversation();
    await until(async () => (await box().inputValue()) === '' && (await mode().inputValue()) === 'review');
    await editor.turn('The second');
    await box().fill('for the second');
    await goBackTo('The first');
    await until(async () => (await box().inputValue()) === 'for the first');
    assert.equal(await mode().inputValue(), 'read-only');
    await goBackTo('The second');
    await until(async () => (await box().inputValue()) === 'for the second');
  });
});
