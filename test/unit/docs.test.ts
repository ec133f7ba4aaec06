import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { PAGE, settingsPage } from '../../scripts/settings-doc.mjs';
import { REPOSITORY } from '../support/folders';

const pages = [
  'README.md',
  ...fs
    .readdirSync(path.join(REPOSITORY, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (name) => fs.readFileSync(path.join(REPOSITORY, name), 'utf8');

describe('the manual', () => {
  it("has the manifest's settings and commands", async () => {
    assert.equal(fs.readFileSync(PAGE, 'utf8'), await settingsPage(), 'run node scripts/settings-doc.mjs');
  });

  it('links only to files that exist, and the README to every page', () => {
    for (const page of pages) {
      for (const [, target] of read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)) {
        assert.ok(fs.existsSync(path.join(REPOSITORY, path.dirname(page), target)), `${page} links to ${target}`);
      }
      assert.ok(page === 'README.md' || read('README.md').includes(`(${page})`), `the README lacks ${page}`);
    }
  });
});
