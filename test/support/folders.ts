import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

export const REPOSITORY = path.resolve(import.meta.dirname, '../..');
export const ASSETS = path.join(REPOSITORY, 'dist');

const parent = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'belay-test-')));
process.on('exit', () => fs.rmSync(parent, { recursive: true, force: true, maxRetries: 3 }));

/** A new folder with these files, removed when the tests end. */
export function tempFolder(files: Record<string, string | Uint8Array> = {}) {
  const folder = fs.mkdtempSync(path.join(parent, 'f'));
  writeFiles(folder, files);
  return folder;
}

export function writeFiles(folder: string, files: Record<string, string | Uint8Array>) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
}

export function copyOfSample(folder = path.join(tempFolder(), 'belay-sample')) {
  fs.cpSync(path.join(REPOSITORY, 'media/sample'), folder, { recursive: true });
  return folder;
}
