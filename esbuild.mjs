// Builds `dist`: the extension, the command line, each `*.worker.ts`, each webview, and the assets that they load.
import { chmodSync, readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { copyAssets } from './scripts/assets.mjs';

process.chdir(import.meta.dirname);
const sources = readdirSync('src', { recursive: true }).map((file) => `src/${file.replaceAll('\\', '/')}`);
const entries = (pattern, name) =>
  Object.fromEntries(sources.filter((file) => pattern.test(file)).map((file) => [name(file), file]));

const common = { bundle: true, outdir: 'dist', minify: true, sourcemap: true, logLevel: 'warning' };
const node = {
  ...common,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  keepNames: true,
  // jsonc-parser's `main` is a UMD file that cannot be bundled.
  mainFields: ['module', 'main'],
  banner: { js: "import { createRequire as $require } from 'node:module'; const require = $require(import.meta.url);" },
};

rmSync('dist', { recursive: true, force: true });
copyAssets('dist');
await Promise.all([
  // Splitting keeps whatever is behind `import()`, such as the SDKs, out of start-up.
  build({
    ...node,
    entryPoints: {
      ...entries(/^src\/extension\.ts$/, () => 'extension'),
      ...entries(/^src\/cli\/main\.ts$/, () => 'cli'),
    },
    external: ['vscode'],
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
  }),
  // `.mjs`, so that a worker still loads when it is copied away from package.json.
  build({
    ...node,
    entryPoints: entries(/\.worker\.ts$/, (file) => path.basename(file, '.ts')),
    outExtension: { '.js': '.mjs' },
  }),
  build({
    ...common,
    entryPoints: entries(/^src\/webview\/[^/]+\/main\.tsx$/, (file) => `webview/${file.split('/')[2]}`),
    target: 'chrome120',
  }),
]);
if (sources.includes('src/cli/main.ts')) chmodSync('dist/cli.js', 0o755);
