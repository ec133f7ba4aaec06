// What the other scripts need before they can start. Imports no package, since it is what installs them.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

export const ROOT = path.resolve(import.meta.dirname, '..');

const PACKAGE_TOOLS = {
  'apt-get': 'apt-get install -y',
  dnf: 'dnf install -y',
  pacman: 'pacman -S --noconfirm',
  zypper: 'zypper install -y',
};

export function findProgram(...names) {
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  const endings = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];
  const candidates = names.flatMap((name) =>
    folders.flatMap((folder) => endings.map((end) => path.join(folder, name + end))),
  );
  // Unlike `statSync`, `existsSync` takes a folder that cannot be entered for an empty one.
  return candidates.find((file) => fs.existsSync(file) && fs.statSync(file).isFile());
}

/** Runs a program in the repository, and throws unless it succeeds. */
export function run(program, args, options = {}) {
  // Windows starts a `.cmd` file only through its shell.
  const shell = program.endsWith('.cmd');
  const [file, ...words] = [program, ...args].map((word) => (shell ? `"${word}"` : word));
  const { status, error } = spawnSync(file, words, { cwd: ROOT, stdio: 'inherit', shell, ...options });
  if (status !== 0) throw error ?? new Error(`${[program, ...args].join(' ')} ended with status ${status}.`);
}

/** Reinstalls only when the lockfile names a package that is absent, or at another version. */
export function installDependencies() {
  const read = (file) =>
    fs.existsSync(path.join(ROOT, file)) ? JSON.parse(fs.readFileSync(path.join(ROOT, file))) : {};
  const installed = ([folder, { version, optional }]) =>
    !folder || optional || read(`${folder}/package.json`).version === version;
  if (Object.entries(read('package-lock.json').packages).every(installed)) return;
  run(findProgram('npm') ?? 'npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error']);
}

/**
 * Installs the Linux packages whose programs are missing, where that needs no password. Returns the line that the
 * user must run for any that are left.
 */
export function installSystemPackages(programsByPackage) {
  if (process.platform !== 'linux') return undefined;
  const missing = Object.keys(programsByPackage).filter((name) => !findProgram(...programsByPackage[name]));
  if (!missing.length) return undefined;
  const tool = Object.keys(PACKAGE_TOOLS).find((name) => findProgram(name)) ?? 'apt-get';
  const line = `${PACKAGE_TOOLS[tool]} ${missing.join(' ')}`;
  if (process.getuid() !== 0 || !findProgram(tool)) return `sudo ${line}`;
  if (tool === 'apt-get') run(tool, ['update']);
  run(tool, line.split(' ').slice(1), { env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } });
  return undefined;
}

export const SANDBOX_PACKAGES = { bubblewrap: ['bwrap'], 'util-linux': ['nsenter'] };
