// Libraries that are installed outside the workspace. Stack traces lead there, and any sandboxed command can read them.
import path from 'node:path';
import { attempt, Refusal } from '../common/errors';
import { modelPath, type Places } from './model-path';
import { expandHome, isInside, realPath } from './paths';

/** Where the tools of Python, Node, Go, Rust, Ruby and C keep other people's source. */
const INSTALLED = new RegExp(
  [
    '/(site-packages|dist-packages|node_modules)',
    '/lib(64)?/python\\d[\\d.]*t?',
    '/pkg/mod/[^/]+\\.[^/]+',
    '^/usr/(local|lib|share)/go[\\d.-]*/src',
    '/\\.cargo/registry/src',
    '/lib/rustlib',
    '/lib/ruby',
    '^/usr/(local/)?include',
  ]
    .map((place) => `${place}(/|$)`)
    .join('|'),
);

/** As `modelPath`, for a tool that only reads: the path may also be that of an installed library. */
export async function readablePath(places: Places & { home: string }, input: string): Promise<string> {
  try {
    return await modelPath(places, input.startsWith('~/') ? expandHome(input) : input);
  } catch (error) {
    if (!(error instanceof Refusal) || error.code !== 'outside_workspace') throw error;
    const written = path.resolve(places.roots[0].path, expandHome(input));
    const real = attempt(() => realPath(written));
    // Under the scratch folder's name, the machine's own /tmp would be reached.
    const isScratch = [written, real ?? written].some((each) => places.workspace.scratch?.holds(each));
    if (real === undefined || isScratch || isInside(realPath(places.home), real)) throw error;
    if (!INSTALLED.test(real.replaceAll(path.sep, '/'))) throw error;
    return real;
  }
}
