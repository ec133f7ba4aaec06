import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { SERVER } from '../support/job-server';
import { serve, sleeper } from '../support/commands';
import { call, EDITOR_TIMEOUT, until, useSharedEditor } from '../support/editor';

const run = (command, options = {}) => call('run_command', { command, ...options });

describe('the terminal', function () {
  this.timeout(EDITOR_TIMEOUT);
  const [foreground, server] = [sleeper(), sleeper()];
  const Makefile = [
    `test:\n\t@printf '\\033[32mready\\033[0m\\nName? '; read name; echo "hello $$name"`,
    `check:\n\t@${foreground.command}`,
    `build:\n\t@echo watching; ${server.command}`,
    `all:\n\t@${process.execPath} server.cjs\n`,
  ].join('\n');
  const editor = useSharedEditor({ files: { Makefile, 'server.cjs': SERVER } });
  const screen = (text) => editor.page.locator('.xterm-rows:visible', { hasText: text }).waitFor();
  const ended = () => editor.panel.locator('.end').waitFor({ state: 'attached' });
  async function openTerminal(text) {
    await editor.button('Show in the terminal').last().click();
    await screen(text);
    await editor.page.locator('.xterm:visible').click();
  }

  it('shows a running command, as its card does, and passes on what the user types', async () => {
    editor.model.script.push(run('make test'), 'Greeted.');
    await editor.send('Test it');
    await editor.panel.getByText('Name?').waitFor();
    await openTerminal('Name?');
    await editor.page.keyboard.type('Adx');
    for (const key of ['Backspace', 'a', 'Enter']) await editor.page.keyboard.press(key);
    await screen('Exit code 0.');
    await ended();
    assert.equal(editor.model.results().at(-1), 'ready\nName? hello Ada\nExit code 0.');
  });

  it('interrupts a command on Ctrl+C, and the turn goes on', async () => {
    editor.model.script.push(run('make check'), 'Interrupted.');
    await editor.send('Check it');
    await until(foreground.running);
    await openTerminal('$ make check');
    await editor.page.keyboard.press('Control+c');
    await ended();
    assert.match(editor.model.results().at(-1), /The user interrupted the command/);
    assert.equal(foreground.running(), 0);
    await editor.screenshot('terminal');
  });

  it('lists a background job, shows it and stops it', async () => {
    editor.model.script.push(run('make build', { background: true }), 'Started.');
    await editor.turn('Watch it');
    await until(server.running);
    await editor.command('Belay: Show Running Commands');
    await editor.pick('Show make build');
    await screen('watching');
    await editor.command('Belay: Show Running Commands');
    await editor.screenshot('terminal-jobs');
    await editor.pick('Stop make build');
    await screen('Stopped.');
    assert.equal(server.running(), 0);
  });

  it("opens a job's server, keeps it through Stop, and shows its crash", async () => {
    editor.model.script.push(run('make all', { background: true }), 'Serving.', run('make check'));
    await editor.turn('Serve it');
    const url = await editor.panel.locator('.address code').innerText();
    await editor.panel.getByText(/Running for \d+:\d\d/).waitFor();
    const inStatusBar = editor.page.locator('.statusbar-item', { hasText: /make all \d+:\d\d/ });
    await inStatusBar.waitFor();
    await editor.screenshot('job-server');
    const [tab] = await Promise.all([
      editor.page.context().waitForEvent('page'),
      editor.button('Open in Browser').click(),
    ]);
    await tab.getByText('served').waitFor();
    await tab.close();

    await editor.send('Check it');
    await until(foreground.running);
    await editor.button('Stop').click();
    await editor.panel.locator('.end.interrupted').waitFor();
    assert.equal(await (await fetch(url)).text(), 'served');
    await assert.rejects(fetch(`${url}crash`));
    await editor.panel.locator('.call.failed', { hasText: /boom.*Exit code 2\. It ran for/s }).waitFor();
    await editor.panel.getByText(/^Job \d+ \(make all\) has ended\./).waitFor();
    await inStatusBar.waitFor({ state: 'hidden' });
    await editor.screenshot('job-crashed');
  });

  it('asks on the card before a running command reaches a host', async () => {
    const { url, port, requests } = await serve((_, response) => response.end('fetched\n'));
    fs.appendFileSync(path.join(editor.folder, 'Makefile'), `lint:\n\t@curl -sS ${url}\n`);
    editor.model.script.push(run('make lint'), 'Fetched.');
    await editor.send('Lint it');
    await editor.panel.getByText(`wants to connect to localhost:${port}`).waitFor();
    await editor.screenshot('terminal-host');
    assert.deepEqual(requests, []);
    await editor.button('Allow once').click();
    await ended();
    assert.equal(editor.model.results().at(-1), 'fetched\nExit code 0.');
  });

  it('leaves nothing running after a reload', async () => {
    editor.model.script.push(run('make build', { background: true }), 'Started again.');
    await editor.turn('Watch it again');
    await until(server.running);
    await editor.reload();
    await until(() => server.running() === 0);
    await editor.panel.locator('.call.ended', { hasText: /Belay (closed|ended)/ }).waitFor();
    assert.equal(await editor.button('Stop Job').count(), 0);
  });
});
