import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { serve } from '../support/commands';
import { call, EDITOR_TIMEOUT, until, useSharedEditor } from '../support/editor';
import { tempFolder, writeFiles } from '../support/folders';

const run = (command) => call('run_command', { command });

describe('permissions in the editor', function () {
  this.timeout(EDITOR_TIMEOUT);
  const editor = useSharedEditor({ files: { 'notes.txt': 'private words' } });
  const exists = (name) => fs.existsSync(path.join(editor.folder, name));
  const ended = (turns) =>
    editor.panel
      .locator('.end')
      .nth(turns - 1)
      .waitFor({ state: 'attached' });

  it('remembers an answer for the conversation and another for the workspace, and asks again once they are revoked', async () => {
    editor.model.script.push(run('touch a'), run('mkdir b'), run('touch c && mkdir d'), 'Done.');
    await editor.send('make some files');
    await editor.panel.getByText('touch *').waitFor();
    await editor.screenshot('permissions-card');
    await editor.button('For this conversation').click();
    await editor.panel.getByText('mkdir *').waitFor();
    await editor.button('Always here').click();
    await ended(1);
    assert.deepEqual(['a', 'b', 'c', 'd'].map(exists), [true, true, true, true]);

    await editor.command('Belay: Manage Permissions');
    const list = editor.page.locator('.quick-input-widget');
    await list.getByText('Always in this workspace').waitFor();
    await editor.screenshot('permissions-list');
    for (const pattern of ['touch *', 'mkdir *']) {
      await editor.pick(pattern);
      await list.locator('.monaco-list-row', { hasText: pattern }).waitFor({ state: 'detached' });
    }
    await list.getByPlaceholder('Nothing is remembered').press('Escape');

    editor.model.script.push(run('touch e && mkdir f'), 'Done.');
    await editor.send('more');
    await editor.panel.getByText('touch *, mkdir *').waitFor();
    await editor.button('For this conversation').click();
    await ended(2);
  });

  it('offers the folder of a write that the sandbox stopped, and takes it back', async () => {
    const other = tempFolder();
    const write = async (name) => {
      editor.model.script.push(run(`make --eval 'all:; touch ${other}/${name}'`), 'Done.');
      await editor.turn('build it');
      return fs.readdirSync(other);
    };
    assert.deepEqual(await write('a'), []);
    await editor.button('Allow this folder').click();
    const dialog = editor.page.locator('.monaco-dialog-box', { hasText: other });
    await dialog.waitFor();
    await editor.screenshot('permissions-folder');
    await dialog.getByRole('button', { name: 'Allow' }).click();
    await editor.page.locator('.notifications-toasts').getByText('Later commands can write').waitFor();
    assert.deepEqual(await write('b'), ['b']);

    await editor.command('Belay: Manage Permissions');
    const list = editor.page.locator('.quick-input-widget');
    await list.getByText(`commands to write to ${other}`).waitFor();
    await editor.screenshot('permissions-folder-list');
    await editor.pick(`commands to write to ${other}`);
    await list.getByPlaceholder('Nothing is remembered').press('Escape');
    assert.deepEqual(await write('c'), ['b']);
  });

  it('shows all of a URL before it is fetched, and gives the model the page as Markdown', async () => {
    const site = await serve((_, response) => response.setHeader('content-type', 'text/html').end('<h1>Guide</h1>'));
    const url = `http://localhost:${site.port}/guide?${'topic=a-long-query&'.repeat(40)}end`;
    editor.model.script.push(call('web_fetch', { url }), 'Done.');
    await editor.send('read the guide');
    const shown = editor.panel.locator('.approval .output', { hasText: url });
    assert.ok(
      await shown.evaluate((box) => box.scrollHeight <= box.clientHeight && box.scrollWidth <= box.clientWidth),
    );
    await editor.screenshot('permissions-fetch');
    assert.deepEqual(site.requests, []);
    await editor.button('Allow once').click();
    await ended(1);
    assert.match(editor.model.results().at(-1), /\n# Guide$/);
  });

  it("warns about a workspace's rule that cannot be read, and holds back until it is corrected", async () => {
    const setRules = (deny) =>
      writeFiles(editor.folder, { '.vscode/settings.json': JSON.stringify({ 'belay.permissions.deny': deny }) });
    const read = async () => {
      editor.model.script.push(call('read_file', { path: 'notes.txt' }), 'Done.');
      await editor.turn('read my notes');
      return editor.model.results().at(-1);
    };
    setRules(['notes.txt']);
    await editor.page.locator('.notifications-toasts').getByText('Belay cannot read a rule').waitFor();
    assert.match(await read(), /No tool can run until the user corrects this setting/);
    await editor.screenshot('permissions-unreadable');

    setRules([{ path: 'notes.txt' }]);
    await until(async () => /denies the path "notes\.txt"/.test(await read()));
    assert.doesNotMatch(JSON.stringify(editor.model.requests), /private words/);
  });
});
