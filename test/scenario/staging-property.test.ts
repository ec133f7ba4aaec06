import assert from 'node:assert/strict';
import fs from 'node:fs';
import fc from 'fast-check';
import { textOf } from '../../src/common/messages';
import { runCalls } from '../../src/runtime/calls';
import { ALLOW, call } from '../support/scenario';
import { read, run, staged, treeOf } from '../support/staging';

const FILES = {
  '.gitignore': 'out/\n*.log\n',
  'a.txt': 'one\ntwo\nthree\n',
  'crlf.txt': '\uFEFFone\r\ntwo\r\n',
  'src/b.txt': 'one\nb\n',
  'src/deep/c.txt': 'one\nc\n',
  'src/out/old.txt': 'one\nold\n',
  'out/old.txt': 'one\nold\n',
  'out/sub/old.txt': 'one\nold\n',
  'old.log': 'one\n',
  'image.bin': Buffer.from([0, 1, 2, 255]),
};
const folder = fc.constantFrom('src', 'src/deep', 'src/out', 'lib', 'out', 'out/sub', 'a.txt');
const file = fc.oneof(
  fc.constantFrom(...Object.keys(FILES).slice(1), 'new.txt', 'new.log', 'lib'),
  fc.tuple(folder, fc.constantFrom('b.txt', 'old.txt', 'x y.txt')).map(([above, name]) => `${above}/${name}`),
);
const any = fc.oneof(file, folder);
const word = fc.constantFrom('alpha', 'beta', 'gamma');
const of = (make, ...parts) => fc.tuple(...parts).map((values) => make(...values));
const patch = (text) => call('apply_patch', { patch: `*** Begin Patch\n${text}\n*** End Patch` });

const shell = fc.oneof(
  of((name, text) => `echo ${text} >> '${name}'`, file, word),
  of((name, text) => `mkdir -p "$(dirname '${name}')" && echo one ${text} > '${name}'`, file, word),
  of((name) => `sed -i s/one/uno/ '${name}'`, file),
  of((name) => `rm -r './${name}'`, any),
  of((name) => `rm -rf './${name}'; mkdir -p '${name}'`, folder),
  of((from, to) => `mv '${from}' '${to}'`, any, any),
  of((from, to) => `cp '${from}' '${to}'`, file, any),
  of((name) => `chmod 751 '${name}'`, any),
  of((name, target) => `ln -sfn ${target} '${name}'`, any, fc.constantFrom('crlf.txt', 'nowhere')),
);
const step = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.array(shell, { minLength: 1, maxLength: 3 }).map((all) => run(`(${all.join('; ')}) 2>&-; true`)),
  },
  of((path, text) => call('edit_file', { path, old_text: 'one', new_text: `one ${text}` }), file, word),
  of((name, text) => patch(`*** Add File: ${name}\n+one ${text}`), file, word),
  of((name) => patch(`*** Delete File: ${name}`), file),
  of((from, to) => patch(`*** Update File: ${from}\n*** Move to: ${to}`), file, file),
  any.map(read),
);
/** What the model can see at the end, through each of its ways to look. */
const LOOK = [
  run("find . -printf '%p %y %m %l\\n' | sort; grep -ra . . | sort"),
  call('search_code', { pattern: '' }),
  call('search_code', { pattern: 'one|uno|alpha' }),
  ...['.', 'src', 'out'].map(read),
];

const { BELAY_SEED = 9, BELAY_RUNS = 8 } = process.env;
const SEEDED = { seed: Number(BELAY_SEED), numRuns: Number(BELAY_RUNS), endOnFailure: true };

/** Through the whole pipeline, without the model's round trip. */
async function resultOf({ runtime, events, folder }, { name, args }, at) {
  const part = { type: 'call', id: `call_${at}`, name, arguments: JSON.stringify(args) };
  await runCalls(runtime, [part], new AbortController().signal);
  return textOf(events('call_finished').at(-1).result.parts).replaceAll(folder, '').split('\n');
}

describe('staged mode beside auto mode', () => {
  it('gives the same results, leaves the files alone, and once applied gives the same tree', async function () {
    this.timeout(0);
    const property = fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 12, size: 'max' }), async (steps) => {
      const [ours, auto] = await Promise.all(
        ['staged', 'auto'].map((mode) => staged({ files: FILES, mode, answer: () => ALLOW })),
      );
      await ours.stage.load();
      const before = treeOf(ours.folder);
      const calls = [...steps, ...LOOK];
      for (const [at, each] of calls.entries()) {
        const [seen, expected] = await Promise.all([ours, auto].map((side) => resultOf(side, each, at)));
        assert.deepEqual({ at, each, result: seen }, { at, each, result: expected });
      }
      assert.deepEqual(treeOf(ours.folder), before);
      const { left, complete } = await ours.stage.accept();
      assert.deepEqual({ left, complete }, { left: [], complete: true });
      assert.deepEqual(treeOf(ours.folder), treeOf(auto.folder));
      assert.equal(fs.existsSync(`${ours.log.folder}/staging`), false);
      await Promise.all([ours, auto].map(({ host }) => host.close()));
    });
    await fc.assert(property, SEEDED);
  });
});

describe('undoing a staged turn', () => {
  it('gives the staged files of before it, accepted since or not, and a redo those of after it', async function () {
    this.timeout(0);
    const turn = fc.array(step, { minLength: 2, maxLength: 5, size: 'max' });
    const property = fc.asyncProperty(turn, turn, fc.boolean(), async (first, second, accepted) => {
      const s = await staged({ files: FILES, answer: () => ALLOW });
      const { undo } = s.conversation;
      const state = async () => ({
        // Undo does not cover the permissions of a folder.
        own: Object.entries(treeOf(s.folder)).map(([name, what]) => `${name} ${what.replace(/^40\d+/, 'folder')}`),
        staged: (await s.stage.hashes()).map(JSON.stringify).sort(),
      });
      const states = [];
      for (const [index, calls] of [first, second].entries()) {
        states.push(await state());
        s.log.append({ type: 'turn_started', turn: index + 1, mode: 'staged' });
        for (const [at, each] of calls.entries()) await resultOf(s, each, `${index}_${at}`);
      }
      if (accepted) await s.stage.accept();
      states.push(await state());
      for (const redo of [false, true]) {
        const { left } = await undo.carryOut(await undo.plan({ turn: 2 }, redo));
        assert.deepEqual({ redo, left, ...(await state()) }, { redo, left: [], ...states[redo ? 2 : 1] });
      }
      await s.host.close();
    });
    await fc.assert(property, SEEDED);
  });
});
