import fs from 'node:fs';
import path from 'node:path';
import { fileSettings } from '../../src/store/settings';
import { testEnvironment } from './environment';
import { tempFolder } from './folders';

/** A Markdown file with this front matter. */
export const withHead = (head, body) => `---\n${head}\n---\n${body}\n`;

export const claudeSettings = (permissions) => ({ '.claude/settings.json': JSON.stringify({ permissions }, null, 2) });

/** A workspace that is the folder `packages/app` of a repository with these files. */
export function inMonorepo(files, options = {}) {
  const base = testEnvironment({ ...options, files: { '.git/HEAD': '', ...files } });
  const top = base.roots[0].path;
  const roots = [{ name: 'app', path: path.join(top, 'packages/app') }];
  fs.mkdirSync(roots[0].path, { recursive: true });
  return { ...base, top, roots, settings: fileSettings(base.home, roots) };
}

const usual = { HOME: process.env.HOME, USERPROFILE: process.env.USERPROFILE };
let moved = false;
afterEach(() => {
  for (const [name, value] of moved ? Object.entries(usual) : []) {
    if (value === undefined) Reflect.deleteProperty(process.env, name);
    else process.env[name] = value;
  }
  moved = false;
});

/** Gives the user a home folder with these files until the test ends. Returns it, and the settings that look there. */
export function userHome(files) {
  const folder = tempFolder(files);
  Object.assign(process.env, { HOME: folder, USERPROFILE: folder });
  moved = true;
  return { folder, settings: { 'belay.customizations.disabled': [] } };
}
