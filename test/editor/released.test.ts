// What only the editor reads of a release's data. test/released has the rest.
import assert from 'node:assert/strict';
import { unpack, versions } from '../released/frozen';
import { EDITOR_TIMEOUT, openEditor, until } from '../support/editor';

for (const version of versions()) {
  describe(`a window that ${version} left`, function () {
    this.timeout(EDITOR_TIMEOUT);
    let editor;
    after(() => editor?.close());

    it('has its unsent text, the decision in its waiting review, and its kept hunk', async () => {
      const { folder, home } = unpack(version);
      editor = await openEditor({ target: folder, env: { BELAY_HOME: home } });
      const { page, panel, model } = editor;
      const ends = (name) => editor.read(name).replace(/\n[^]*\n(?=.)/, ' … ');
      const onlyHunk = page.locator('.review-widget:visible', { hasText: 'Change 1 of 1' });
      await until(async () => (await panel.getByLabel('Message', { exact: true }).inputValue()) === 'Not sent yet');

      model.script.push('Understood.');
      await onlyHunk.waitFor();
      await editor.screenshot('released-review');
      await onlyHunk.getByRole('button', { name: /^Accept/ }).click();
      await panel.getByText('Understood.').waitFor();
      assert.equal(ends('waiting.txt'), 'item 1 … last\n');
      assert.match(model.results().at(-1), /The first item stays/);

      await page
        .locator('.statusbar')
        .getByText(/Keep or undo/)
        .click();
      await onlyHunk.getByRole('button', { name: /^Undo/ }).click();
      await until(() => ends('kept.txt') !== 'first … last\n');
      assert.equal(ends('kept.txt'), 'first … item 9\n');
    });
  });
}
