// What the layer adds to a git command, against the same command in the sandbox without one.
const closers = [];
// The helper closes its shells in mocha's hook.
globalThis.afterEach = (close) => closers.push(close);
const { commands } = await import('../support/commands');

const [FILES, RUNS] = [5000, 9];
const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];
const nameOf = (n) => `p${Math.floor(n / 500)}/m${Math.floor(n / 20) % 25}/f${n}.ts`;

const source = (n) => `export const value${n} = ${n};\n`.repeat(40);
const files = Object.fromEntries(Array.from({ length: FILES }, (_, n) => [nameOf(n), source(n)]));
const { ok, git, shell } = commands({ files });
for (const words of ['init -q', 'add -A', '-c gc.auto=0 commit -qm first', 'gc -q', 'branch other'])
  git(...words.split(' '));
await ok('sleep 1; sed -i 1d p0/*/*; git commit -qam second; sleep 1; git update-index --refresh');
const ways = { layer: shell.overlay, 'no layer': () => Promise.reject(new Error('there are no overlays')) };
const steps = {
  commit: `echo // >> ${nameOf(7)} && git commit -qam more`,
  'switch 500 files and back': 'git switch -q other\ngit switch -q main',
};
for (const [step, lines] of Object.entries(steps)) {
  const times = { layer: [], 'no layer': [] };
  for (let run = 0; run < RUNS; run++) {
    for (const [way, overlay] of Object.entries(ways)) {
      shell.overlay = overlay;
      const began = performance.now();
      for (const line of lines.split('\n')) await ok(line);
      times[way].push(performance.now() - began);
    }
  }
  const figures = Object.entries(times).map(([way, all]) => `${way} ${Math.round(median(all))} ms`);
  console.log(`${step}: ${figures.join(', ')}`);
}
for (const close of closers) await close();
