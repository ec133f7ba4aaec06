// A project and a cache are on different mounts in Linux's sandbox, so no hard link can join them. Two package managers
// take that for a sign of another disk.
import path from 'node:path';
import { tryReadText } from '../../store/look';
import type { Launch } from '../process-tree';
import type { Variables } from '../variables';

/** `env` has the command's variables, with its caches' redirects. */
export function withoutHardLinks({ args, cwd }: Launch, env: Variables, userHome: string): Variables {
  const settings = [
    ...[userHome, cwd].map((folder) => path.join(folder, '.npmrc')),
    path.join(env.XDG_CONFIG_HOME || path.join(userHome, '.config'), 'pnpm/rc'),
  ];
  const chosen = (): boolean =>
    Object.keys(env).some((name) => /^p?npm_config_store_dir$/i.test(name)) ||
    settings.some((file) => /^\s*store-dir\s*=/m.test(tryReadText(file)));
  const pnpmHome = env.PNPM_HOME || path.join(env.XDG_DATA_HOME || path.join(userHome, '.local/share'), 'pnpm');
  // pnpm would make a second store in the workspace, and refuse a `node_modules` that came from the user's store.
  // npm warns of this variable, so other commands do not get it.
  const store = /\bpnp[mx]\b/.test(args.join(' ')) && !chosen() && path.join(pnpmHome, 'store');
  // uv would warn at every install.
  return { UV_LINK_MODE: 'copy', ...(store && { npm_config_store_dir: store }), ...env };
}
