// The manifest's text stands in package.nls.json, under the keys that package.json names as `%key%`.
import fs from 'node:fs';
import path from 'node:path';
import { ROOT } from './setup.mjs';

export const KEY = /^%([\w.-]+)%$/;

export const readJson = (file) => JSON.parse(fs.readFileSync(path.join(ROOT, file), 'utf8'));

/** The manifest as an English editor sees it. */
export function readManifest() {
  const english = readJson('package.nls.json');
  return JSON.parse(fs.readFileSync(path.join(ROOT, 'package.json'), 'utf8'), (_, value) =>
    typeof value === 'string' ? (english[KEY.exec(value)?.[1]] ?? value) : value,
  );
}
