#!/usr/bin/env node
// The `belay` program: turns on Node's cache of compiled code, and only then loads the rest.
import { mkdirSync } from 'node:fs';
import module from 'node:module';
import path from 'node:path';
import { belayHome } from '../store/home';

const { enableCompileCache } = module as { enableCompileCache?: (folder: string) => unknown };
// Node 20 has no cache.
if (enableCompileCache) {
  try {
    const folder = path.join(belayHome(), 'compiled');
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    enableCompileCache(folder);
  } catch {
    // A command that needs the home says what is wrong with it.
  }
}
await import('./main');
