// Linux. Each command gets mounts and a PID namespace of its own, inside the enclosure that all commands share.
import type { ChildProcess } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { makePrivateFolder } from '../../store/files';
import { isInside } from '../../workspace/paths';
import type { Launch } from '../process-tree';
import { findProgram, searchPath } from '../variables';
import type { Backend, Site } from './backend';
import { type Bridge, openBridge } from './bridge';
import { cachesOf, redirected } from './caches';
import { openEnclosure } from './enclosure';
import { existing, textOf } from './look';
import { mountArguments } from './mounts';
import type { Profile } from './profile';

const SYSTEM_FOLDERS = ['/usr/bin', '/bin', '/usr/local/bin'];
const PRIVATE_CACHES = '/run/belay/caches';
const ISOLATION = ['--unshare-user', '--unshare-pid', '--unshare-ipc', '--cap-drop', 'ALL'];

export async function openBubblewrap(site: Site): Promise<Backend> {
  const { scratch, variables, userHome, storage } = site;
  const roots = site.roots.map((root) => root.path);
  // These run outside the sandbox, so they are never taken from a folder that a command can write to.
  const folders = existing([...searchPath(variables), ...SYSTEM_FOLDERS]).filter(
    (folder) => !roots.some((root) => root !== '/' && isInside(root, folder)),
  );
  const [bwrap, nsenter] = ['bwrap', 'nsenter'].map((name) => findProgram(name, folders));
  if (!bwrap || !nsenter) throw new Error(`${bwrap ? 'nsenter' : 'bubblewrap'} is not installed`);

  const caches = cachesOf(variables, userHome);
  const privateCaches = path.join(storage, 'caches');
  makePrivateFolder(privateCaches);
  const empty = path.join(scratch.folder, 'empty');
  writeFileSync(empty, '');
  const copies = publicNpmSettings(userHome, scratch.folder);
  const enclosure = await openEnclosure({
    bwrap,
    caches,
    layers: path.join(storage, 'layers'),
    apart: existing([...roots, site.home]),
  });
  const join = ['--target', String(enclosure.pid), '--user', '--net', '--preserve-credentials'];
  let bridge: Bridge | undefined;

  function wrap(launch: Launch, profile: Profile, overlaid: readonly string[], flags: string[]): Launch {
    const direct = [...overlaid, ...profile.writable];
    const moved = caches.filter(
      ({ folder }) => !direct.some((other) => isInside(other, existing([folder])[0] ?? folder)),
    );
    const env = {
      ...launch.env,
      ...redirected(moved, PRIVATE_CACHES),
      TMPDIR: '/tmp',
      TMP: '/tmp',
      TEMP: '/tmp',
      XDG_RUNTIME_DIR: '/tmp',
    };
    const needed = [userHome, launch.cwd, launch.file, ...searchPath(launch.env), '/run/current-system'];
    const mounts = mountArguments(profile, {
      temp: scratch.temp,
      scratch: scratch.folder,
      empty,
      copies,
      extra: new Map([[PRIVATE_CACHES, privateCaches], ...overlaid.map((folder) => [folder, folder] as const)]),
      needed: [...needed.map((file) => path.resolve(launch.cwd, file)), ...existing([userHome, '/etc/resolv.conf'])],
    });
    const args = [...ISOLATION, ...flags, ...mounts, '--chdir', launch.cwd, '--', launch.file, ...launch.args];
    return { file: bwrap as string, args, cwd: '/', env };
  }

  return {
    name: 'bubblewrap',
    mountsOnly: true,
    alive: () => enclosure.alive(),
    command(launch, profile) {
      const inner = wrap(launch, profile, enclosure.overlaid, ['--json-status-fd', '3']);
      return { ...inner, file: nsenter, args: [...join, '--mount', '--', inner.file, ...inner.args] };
    },
    server: (launch, profile, network) => wrap(launch, profile, [], network ? [] : ['--unshare-net']),
    started,
    proxyPort(proxy) {
      const worker = [process.execPath, path.join(site.assets, 'bridge.worker.mjs')];
      // In the editor, `execPath` is Electron.
      const env = { ELECTRON_RUN_AS_NODE: '1' };
      bridge ??= openBridge({ file: nsenter, args: [...join, '--', ...worker], cwd: '/', env }, proxy);
      return bridge.update();
    },
    close: async () => void (await Promise.all([bridge?.close(), enclosure.close()])),
  };
}

/** bubblewrap reports an exit code only for a command that it has run. */
function started(child: ChildProcess): Promise<boolean> {
  return new Promise((resolve) => {
    let status = '';
    (child.stdio[3] as Readable)
      .on('data', (chunk: Buffer) => {
        status += chunk.toString();
        if (status.includes('"exit-code"')) resolve(true);
      })
      .on('error', () => undefined)
      .on('close', () => resolve(false));
  });
}

/** `.npmrc` holds the user's registries beside their tokens. Commands see the first without the second. */
function publicNpmSettings(userHome: string, scratch: string): Map<string, string> {
  const [file] = existing([path.join(userHome, '.npmrc')]);
  if (file === undefined) return new Map();
  const copy = path.join(scratch, 'npmrc');
  const secret = /^\s*[#;]|^[^=]*(_auth|password|token|key|otp)[^=]*=|:\/\/[^/]*@/i;
  writeFileSync(
    copy,
    textOf(file)
      .split('\n')
      .filter((line) => !secret.test(line))
      .join('\n'),
  );
  return new Map([[file, copy]]);
}
