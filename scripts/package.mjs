// Builds, and writes this platform's `.vsix`: the bundled ripgrep is a native program.
import fs from 'node:fs';
import path from 'node:path';
import { installDependencies, ROOT, run } from './setup.mjs';

const target = `${process.platform}-${process.arch}`;
const { version } = JSON.parse(fs.readFileSync(path.join(ROOT, 'package.json')));
export const VSIX = path.join(ROOT, `belay-${target}-${version}.vsix`);

export function makePackage() {
  installDependencies();
  run(process.execPath, ['esbuild.mjs']);
  const flags = ['--no-dependencies', '--allow-missing-repository', '--no-rewrite-relative-links'];
  run(process.execPath, ['node_modules/@vscode/vsce/vsce', 'package', '--target', target, '--out', VSIX, ...flags], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  return VSIX;
}

if (process.argv[1] === import.meta.filename) console.log(makePackage());
