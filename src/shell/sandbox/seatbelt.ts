// macOS, through sandbox-runtime's Seatbelt profile.
import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { wrapCommandWithSandboxMacOS } from '@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js';
import { makePrivateFolder } from '../../store/files';
import { existing } from '../../store/look';
import { isInside } from '../../workspace/paths';
import type { Launch } from '../process-tree';
import type { Backend, SandboxSetup } from './backend';
import { cachesOf, redirected } from './caches';
import type { SandboxProfile } from './profile';
import { shellQuote } from './quote';

export function openSeatbelt({ scratch, variables, userHome, storage }: SandboxSetup): Backend {
  makePrivateFolder(path.join(storage, 'caches'));
  const [caches = scratch.temp] = existing([path.join(storage, 'caches')]);
  let entrance: Promise<net.Server> | undefined;
  let closeProxy: (() => void) | undefined;

  function wrap(launch: Launch, profile: SandboxProfile, network: boolean): Launch {
    const moved = redirected(cachesOf({ ...variables, ...launch.env }, userHome), caches);
    // Here an exception beats every denial, so none is made for a folder that holds something hidden.
    const shown = profile.shown.filter((folder) => !profile.hidden.some((file) => isInside(folder, file)));
    // `env` sets TMPDIR last, since the library sets one of its own.
    const words = ['/usr/bin/env', `TMPDIR=${scratch.temp}`, launch.file, ...launch.args];
    const script = wrapCommandWithSandboxMacOS({
      command: `exec ${words.map(shellQuote).join(' ')}`,
      binShell: '/bin/sh',
      needsNetworkRestriction: !network,
      // Seatbelt has no loopback of its own, so this is what lets commands reach each other's servers and the proxy.
      allowLocalBinding: true,
      allowUnixSockets: [scratch.temp],
      allowPty: true,
      // The profile already protects the configuration of each repository that exists.
      allowGitConfig: true,
      readConfig: { denyOnly: [], literalDenyOnly: profile.hidden, literalAllowWithinDeny: [caches, ...shown] },
      writeConfig: {
        allowOnly: ['/dev/stdout', '/dev/stderr', '/dev/null', '/dev/tty'],
        literalAllowOnly: [...profile.writable, scratch.temp, caches],
        denyWithinAllow: [],
        literalDenyWithinAllow: [
          ...profile.readOnly,
          ...profile.loose,
          ...profile.hidden.filter((file) => !caches.startsWith(`${file}/`)),
        ],
      },
    });
    return { ...launch, file: '/bin/sh', args: ['-c', `exec ${script}`], env: { ...launch.env, ...moved } };
  }

  return {
    name: 'Seatbelt',
    mountsOnly: false,
    alive: () => true,
    command: (launch, profile) => wrap(launch, profile, false),
    server: wrap,
    async proxyPort(proxy) {
      if (!entrance) {
        const server = net.createServer((socket) => proxy.accept(socket)).listen(0, '127.0.0.1');
        entrance = once(server, 'listening').then(() => server);
        closeProxy = () => proxy.close();
      }
      return ((await entrance).address() as net.AddressInfo).port;
    },
    async close() {
      closeProxy?.();
      (await entrance)?.close();
    },
  };
}
