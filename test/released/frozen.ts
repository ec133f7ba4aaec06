// What a release left in `fixtures/<version>`, and how a test gets a copy of it to work on.
import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { tempFolder } from '../support/folders';

export const FIXTURES = path.join(import.meta.dirname, 'fixtures');
/** Where a release writes its data. The stored paths start with this. */
export const ORIGIN = '/tmp/belay-released';
const HOUR = 3_600_000;

export const versions = () => fs.readdirSync(FIXTURES);

export const surfaceOf = (version) => JSON.parse(fs.readFileSync(path.join(FIXTURES, version, 'surface.json'), 'utf8'));

/** By each conversation's name: its `id`, and the `audit` and `steps` (report and request) that the release printed. */
export const printedBy = (version) =>
  JSON.parse(brotliDecompressSync(fs.readFileSync(path.join(FIXTURES, version, 'printed.json.br'))).toString());

/** Belay's home and the workspace under `top`. Several functions of `src` take this as their `place`. */
export function placeAt(top) {
  const folder = path.join(top, 'project');
  return { top, folder, home: path.join(top, 'home'), roots: [{ name: 'project', path: folder }] };
}

export const filesUnder = (folder) =>
  fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => path.join(folder, name));

/**
 * A new copy of what the release stored, as if it had been written in the copy's folder an hour ago.
 * With `untouched`, the folders are renamed and no byte of any file changes, so stored paths lead nowhere.
 */
export function unpack(version, { untouched = false } = {}) {
  const place = placeAt(tempFolder());
  const archive = path.join(FIXTURES, version, 'stored.tar.gz');
  execFileSync('tar', ['--extract', '--same-permissions', '--no-same-owner', '--file', archive, '-C', place.top]);

  // Folders and files of a workspace are named by the first 16 or 12 digits of its path's hash.
  const [then, now] = [placeAt(ORIGIN).folder, place.folder].map(sha256);
  const rehashed = (text) =>
    [16, 12].reduce((result, length) => result.replaceAll(then.slice(0, length), now.slice(0, length)), text);
  // Only a value that is a path moves. A path inside a text that the model was sent stays as it was sent.
  const moved = (json) => rehashed(json.replaceAll(`"${ORIGIN}/`, `"${place.top}/`));

  const found = filesUnder(place.top).map((file) => ({ file, stats: fs.lstatSync(file) }));
  // Snapshots expire and locks go stale by their age, which must not depend on the year of the test.
  const shift = Date.now() - HOUR - Math.max(...found.map(({ stats }) => stats.mtimeMs));
  for (const { file, stats } of found.sort((a, b) => b.file.length - a.file.length)) {
    if (!untouched && file.startsWith(place.home) && /\.jsonl?$/.test(file)) {
      const text = moved(fs.readFileSync(file, 'utf8'));
      fs.writeFileSync(file, file.endsWith('.jsonl') ? rechained(text) : text);
    }
    if (!untouched && stats.isSymbolicLink()) {
      const target = fs.readlinkSync(file).replace(ORIGIN, place.top);
      fs.unlinkSync(file);
      fs.symlinkSync(target, file);
    }
    const time = new Date(stats.mtimeMs + shift);
    fs.lutimesSync(file, time, time);
    fs.renameSync(file, path.join(path.dirname(file), rehashed(path.basename(file))));
  }
  return place;
}

/** The chain of log format 1, as docs/storage.md defines it. */
function rechained(log) {
  const [header, ...records] = log.trimEnd().split('\n');
  let hash = sha256(header);
  const lines = records.map((record) => {
    const rest = record.slice(record.indexOf('"seq"'));
    hash = sha256(hash + rest);
    return `{"hash":"${hash}",${rest}\n`;
  });
  return `${header}\n${lines.join('')}`;
}

const sha256 = (text) => createHash('sha256').update(text).digest('hex');

/** Starts the command line of the build in `dist`, in the place's workspace and with its home. */
export function startCli(dist, place, args, input = '') {
  const child = spawn(process.execPath, [path.join(dist, 'cli.js'), ...args], {
    cwd: place.folder,
    env: { ...process.env, BELAY_HOME: place.home, BELAY_API_KEY: 'scripted-key', SHELL: '/bin/sh' },
  });
  child.stdin.on('error', () => {}).end(input);
  const text = async (stream) => Buffer.concat(await stream.toArray()).toString();
  const ended = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
  return { child, ended: ended.then(([[status], stdout, stderr]) => ({ status, stdout, stderr })) };
}
