// Finds the real build tools, and installs those that need no root into the tests' cache.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { CACHE } from '../../../scripts/code-server.mjs';
import { findProgram } from '../../../scripts/setup.mjs';
import { need } from '../../support/commands';

export const TOOLS = path.join(CACHE, 'builds');

/** The folder of `program` below `TOOLS`. If it is missing, `install` runs with its own folder as the last word. */
function installed(program: string, install: string[]): string {
  const file = path.join(TOOLS, program);
  const [name, ...words] = [...install, path.join(TOOLS, program.split('/')[0])];
  if (!fs.existsSync(file)) {
    if (!findProgram(name)) throw new Error(`This test needs ${name}, to install ${path.basename(file)}.`);
    execFileSync(name, words, { stdio: 'pipe' });
  }
  return path.dirname(file);
}

const folderOf = (program: string): string => path.dirname(findProgram(program));

function java(): string {
  need('sudo apt install default-jdk-headless', 'javac', '-version');
  return folderOf('javac');
}

/** For each tool, the folders that it needs on the PATH. None of them depends on the home folder, as a shim would. */
export const FOLDERS = {
  pnpm: () => [installed('pnpm/node_modules/.bin/pnpm', ['npm', 'install', 'pnpm@10', '--prefix'])],
  uv: () => [
    installed('uv/bin/uv', ['python3', '-m', 'pip', 'install', 'uv', '--target']),
    path.dirname(need('sudo apt install python3', 'python3', '-c', 'import sys; print(sys.executable)')),
  ],
  Maven() {
    need('sudo apt install maven', 'mvn', '--version');
    return [folderOf('mvn'), java()];
  },
  Gradle: () => [
    installed('gradle/bin/gradle', 'micromamba create -y -c conda-forge --no-deps gradle=9 -p'.split(' ')),
    java(),
  ],
  Cargo: () => [path.join(need('sudo apt install cargo', 'rustc', '--print', 'sysroot'), 'bin')],
  Go: () => [path.join(need('sudo apt install golang-go', 'go', 'env', 'GOROOT'), 'bin')],
};
