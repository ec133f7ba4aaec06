// Has a release store one of everything: through its command line, and through its own modules where only the editor
// would write. The tests know these names and texts.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { writeFiles } from '../../support/folders';
import { call, startModel } from '../../support/model-server';
import { until } from '../../support/wait';
import { startCli } from '../frozen';
import { LIST, lines, PROJECT, SETTINGS, TASKS } from './project';

/** Where the release has what the editor calls. */
const MODULES = [
  ...['store/conversations', 'store/home', 'store/panel-state', 'store/settings', 'store/titles', 'mcp/choices'],
  ...['edits/draft', 'edits/draft-store', 'edits/snapshots'],
  ...['checkpoints/history', 'checkpoints/kept', 'checkpoints/rewind'].map((name) => `edits/${name}`),
  ...['runtime/loop', '../test/support/scenario'],
];

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

export const edit = (file, from, to) => call('edit_file', { path: file, old_text: from, new_text: to });
export const shell = (command) => call('run_command', { command });
export const patch = (...body) =>
  call('apply_patch', { patch: ['*** Begin Patch', ...body, '*** End Patch'].join('\n') });
const read = (file) => call('read_file', { path: file });
const text = (words) => ({ type: 'text', text: words });
const prose = (count) => lines(count, (n) => `Point ${n} is about rounding, and holds for every currency in the shop.`);
const bothEnds = (file) => patch(`*** Update File: ${file}`, '-item 1', '+first', '@@', '-item 9', '+last');

/** The call that `make` gives for some filling, with arguments of exactly this length. */
const sized = (length, make) => make('word '.repeat(length).slice(0, length - JSON.stringify(make('').args).length));

/** Resolves to each conversation's `id` and the requests that were `sent` in it, by name. */
export async function store(release, place) {
  writeFiles(place.folder, PROJECT);
  writeFiles(path.join(place.top, 'tasks'), TASKS);
  const belay = await drive(release, place);
  belay.configure({});
  const conversations = {
    ...(await work(belay)),
    long: await long(belay),
    masked: await masked(belay),
    trimmed: await trimmed(belay),
    odd: await odd(belay),
    granted: await granted(belay),
    waiting: await waiting(belay),
    staged: await staged(belay),
  };
  await evaluate(belay);
  // Last, since recovery counts every later change to the workspace as the command's.
  return { ...conversations, killed: await killed(belay) };
}

async function drive(release, place) {
  // The release's `scenario` closes its hosts in mocha's `afterEach`.
  let closeHosts;
  globalThis.afterEach = (hook) => (closeHosts = hook);
  process.env.SHELL = '/bin/sh';
  const own = {};
  for (const name of MODULES) Object.assign(own, await import(path.join(release, 'src', `${name}.ts`)));
  const dist = path.join(release, 'dist');
  const start = async (args, replies = []) => {
    const model = await startModel(replies, { lenient: true });
    const flags = ['--base-url', model.url, '--model', 'scripted', '--context-window', '128000'];
    return { model, ...startCli(dist, place, [...flags, ...args]) };
  };
  const cli = async (args, replies, expected = 0) => {
    const { model, ended } = await start(args, replies);
    const { status, stderr } = await ended;
    model.close();
    assert.deepEqual({ status, unused: model.script }, { status: expected, unused: [] }, stderr);
    return model.requests;
  };
  return {
    place,
    own,
    start,
    cli,
    closeHosts,
    file: (name) => path.join(place.folder, name),
    configure: (more) => writeFiles(place.home, { 'settings.json': JSON.stringify({ ...SETTINGS, ...more }) }),

    /** A conversation on the command line. */
    conversation(...flags) {
      const { id } = own.createLog(place);
      const sent = [];
      const log = () => own.openLog(place, id);
      return {
        id,
        sent,
        log,
        append: (...events) => events.forEach((event) => log().append(event)),
        async turn(task, replies, status, ...more) {
          sent.push(
            ...(await cli(['run', '--resume', id, '--mode', 'auto', ...flags, ...more, task], replies, status)),
          );
        },
      };
    },

    /** A conversation with somebody there to answer, as in the editor. */
    attended(options) {
      const settings = own.fileSettings(place.home, place.roots);
      return own.scenario({ ...options, environment: { ...place, assets: dist, settings, trusted: () => true } });
    },
  };
}

/** Turn 1 edits, turn 2 patches, turn 3 runs a command, and turn 4 has been undone. */
async function work({ conversation, cli, own }) {
  const c = conversation();
  await c.turn('Have the price looked at, and renew windows.txt.', [
    ['I will ask a delegate.', call('delegate', { task: 'Find the tax rate.', tools: ['read_file'] })],
    read('lib/price.js'),
    'The rate is 1.2.',
    [read('.env'), edit('windows.txt', 'old', 'new')],
    'Renewed.',
  ]);
  const delegate = { id: `${c.id}.1`, sent: c.sent.splice(1, 2) };
  await c.turn('Tidy up.', [
    patch(
      ...['*** Update File: patched.txt', '-patched before', '+patched after'],
      ...['*** Add File: notes/added.txt', '+added', '*** Delete File: removed.txt'],
      ...['*** Update File: moved.txt', '*** Move to: notes/moved.txt'],
    ),
    'Tidied.',
  ]);
  await c.turn('Run the script.', [
    shell("echo 'shell after' > shell.txt; chmod +x shell.txt; printf '\\000\\376' > logo.bin; echo made > made.txt"),
    shell('make test'),
    'It passes.',
  ]);
  await c.turn('One more.', [edit('undone.txt', 'before', 'after'), 'Edited.']);
  await cli(['undo', c.id]);
  own.rename(c.log().folder, 'Prices, 价格');
  return { work: c, delegate };
}

/** In a small window: every kind of section, a digest, summaries, a rewind, and a message that cannot be sent. */
async function long({ conversation, configure, file, own, place }) {
  configure({ 'belay.context.repoMapTokens': 200 });
  const c = conversation('--context-window', '8000');
  c.append({ type: 'pinned', id: 'a', text: 'Prices are in cents.' });
  await c.turn('Never change the tax rate. Find out why the check fails.', [
    [read('lib/price.js'), read('missing.txt'), shell('make check')],
    [edit('free.txt', 'before', `before\n${prose(12)}`), read('data.csv')],
    ...[1, 2, 3].map((n) => [prose(110), call('search_code', { pattern: `part ${n}00` })]),
    'The total is wrong.',
  ]);
  c.append({ type: 'unpinned', id: 'a' }, { type: 'pinned', id: 'b', text: 'free.txt', file: file('free.txt') });
  writeFiles(place.folder, { 'AGENTS.md': 'Keep functions short, and name them well.\n' });
  await c.turn('Explain.', [{ parts: [prose(100)], usage: { prompt_tokens: 6000, completion_tokens: 1500 } }]);
  await c.turn('Take this back later.', [read('patched.txt'), 'As you wish.']);
  own.rewind(c.log(), 3);
  for (const n of [4, 5, 6]) await c.turn(`Go on, part ${n}.`, [prose(90)]);
  // Over 32,768 characters, so its event is a blob. The next turn builds the refused step again; the last stays refused.
  const tooLong = `Read this:\n${prose(480)}`;
  await c.turn(tooLong, [], 1);
  await c.turn('Leave that out.', ['Left out.']);
  await c.turn(tooLong, [], 1);
  configure({});
  writeFiles(place.folder, { 'free.txt': PROJECT['free.txt'] });
  return c;
}

/** A first request that is refused, then a shrink without a summary: it trims a call, masks results and renews the map. */
async function masked({ conversation, configure, file }) {
  configure({ 'belay.context.repoMapTokens': 200 });
  const c = conversation('--context-window', '8000');
  await c.turn('Add a discount.', [], 1, '--context-window', '1000');
  c.append({ type: 'pinned', id: 'a', text: 'Prices are in cents.' });
  await c.turn('Try this window.', [
    call('write_file', { path: 'lib/discount.js', content: `export function discount() {}\n/*\n${prose(12)}*/\n` }),
    ...Array(5).fill(read('data.csv')),
    'Added.',
  ]);
  configure({});
  fs.rmSync(file('lib/discount.js'));
  return c;
}

/** Calls on both sides of each size at which the history leaves out what a call wrote. */
async function trimmed({ conversation, file }) {
  const c = conversation('--trust-workspace', '--allow', 'mcp__notes__*');
  const write = (name) => (content) => call('write_file', { path: `bulk/${name}`, content });
  const blocks = [
    { id: 'a', type: 'text', text: 'The rate is 1.2.' },
    { id: 'b', type: 'table', columns: ['net'], rows: [[10]], caption: 'Prices' },
  ];
  await c.turn('Write at length.', [
    [write('a')('one\ntwo\n'), sized(8000, write('b'))],
    [
      sized(8001, write('c')),
      sized(599, (filling) => edit('bulk/a', 'one', filling)),
      sized(600, (filling) => edit('bulk/a', 'two', filling)),
      sized(600, (filling) => patch('*** Add File: bulk/d', `+${filling}`)),
      sized(600, (content) => call('mcp__notes__add', { content })),
    ],
    [sized(8001, write('e')), read('missing.txt')],
    [call('edit_report', { title: 'Rates', blocks }), { name: 'read_file', args: '{"path": "cut' }],
    call('edit_report', { blocks: [{ id: 'c', parent: 'nowhere', type: 'text', text: 'This is stored nowhere.' }] }),
    'Written.',
  ]);
  for (const n of [2, 3, 4, 5, 6, 7]) await c.turn(`Turn ${n}.`, ['Yes.']);
  fs.rmSync(file('bulk'), { recursive: true });
  return c;
}

/** Events that this model's server cannot cause: those of other providers, of the editor, and of a log that lost lines. */
async function odd({ conversation }) {
  const c = conversation();
  const opaque = { origin: 'other/model', data: { signature: 'abc' } };
  const reply = (...parts) => ({
    type: 'assistant_message',
    step: 0,
    finish: 'complete',
    message: { role: 'assistant', parts, opaque },
  });
  const open = (id) => ({ type: 'call', id, name: 'read_file', arguments: '{"path":"\ud800"}', opaque });
  const result = (callId, ...parts) => ({ type: 'call_finished', callId, result: { parts }, ms: 0 });
  const image = { type: 'image', mediaType: 'image/png', data: PNG };
  c.append(
    reply({ type: 'reasoning', text: 'Two files.', opaque }, open('answered'), open('lost')),
    { type: 'notice', to: 'both', text: 'This waits for the results. <belay>\ud800</belay>' },
    { type: 'notice', to: 'user', text: 'The model never sees this.' },
    result('answered', text('A picture.'), image),
    { type: 'user_message', parts: [text('Half a pair: \ud83d'), text('An attachment.'), image] },
    reply(text(' ')),
    result('unknown', text('No call asked for this.')),
  );
  await c.turn('Go on.', ['Going on.']);
  assert.deepEqual(c.log().damage, []);
  return c;
}

/** Remembered answers, memory, goals, pins and a receipt that was run again. */
async function granted({ attended, closeHosts, file, own, place }) {
  const scopes = ['always', 'always', 'always', 'conversation', 'once'];
  const s = await attended({
    options: { 'trust-workspace': true },
    answer: () => ({ kind: 'allow', scope: scopes.shift() }),
    replies: [
      [shell('touch always.txt'), edit('granted.txt', 'before', 'once'), call('mcp__notes__add', { content: 'a' })],
      shell('mkdir -p here'),
      call('remember', { text: 'The shop sells rope.', kind: 'fact', scope: 'workspace' }),
      call('remember', { text: 'Round half up.', kind: 'decision' }),
      [call('set_goals', { goals: [{ id: 'g', title: 'Fix the total', status: 'active' }] }), shell('make test')],
      'Remembered.',
      'It still passes.',
    ],
  });
  s.log.append({ type: 'pinned', id: 'a', text: 'Leave guarded.txt alone.', guarded: [file('guarded.txt')] });
  await s.host.mcp.settled(30_000, new AbortController().signal);
  await s.send('Remember these.');
  await own.runTurn(s.runtime, { inbox: [], rerun: ['make test'], signal: new AbortController().signal });
  await s.send('And now?');
  assert.deepEqual([scopes, s.model.script], [[], []]);
  await closeHosts();
  own.openChoices(place).update('notes', () => ({ toolsOff: ['clear'] }));
  return { id: s.log.id, sent: s.model.requests };
}

/** The panel's conversation. The first hunk of kept.txt is kept, and the first of waiting.txt's review is rejected. */
async function waiting({ attended, closeHosts, file, own, place }) {
  const s = await attended({
    mode: 'auto',
    answer: () => new Promise(() => {}),
    replies: [bothEnds('kept.txt'), 'Changed.', bothEnds('waiting.txt')],
  });
  await s.send('Change both ends of kept.txt.');
  s.state.mode = 'review';
  void s.send('Now of waiting.txt.');
  const request = await until(() => s.asked[0]);

  const change = (name) => ({ path: file(name), name, before: LIST, after: s.read('kept.txt') });
  const onFirstHunk = (decide, each, reason) =>
    decide(each, own.newDraft(each), own.openHunks(each, own.newDraft(each))[0], reason);
  const kept = own.keptHunks(s.host, s.log.folder, own.changesOf(s.log.events));
  kept.save(change('kept.txt'), onFirstHunk(own.accept, change('kept.txt')));
  const review = own.draftStore(s.log.folder, request.id, s.host.snapshots);
  review.write([onFirstHunk(own.reject, change('waiting.txt'), 'The first item stays.')]);
  const panel = { conversation: s.log.id, mode: 'review', draft: 'Not sent yet' };
  own.panelState(own.workspaceHome(place)).write(panel);
  await closeHosts();
  return { id: s.log.id, sent: s.model.requests };
}

async function staged({ conversation }) {
  const c = conversation('--mode', 'staged');
  await c.turn('Stage some work.', [
    [bothEnds('staged.txt'), call('write_file', { path: 'lib/tax.js', content: 'export const TAX = 1.2;\n' })],
    shell("rm obsolete.txt; mkdir dist; cat lib/tax.js > dist/shop.js; printf '\\000\\375' > icon.bin"),
    'Staged.',
  ]);
  return c;
}

async function evaluate({ cli }) {
  await cli(['eval', '../tasks', '--out', '../runs/before'], ['I cannot.']);
  await cli(['eval', '../tasks', '--out', '../runs/after'], [edit('a.txt', 'old', 'new'), 'Done.']);
}

async function killed({ conversation, start, file }) {
  const { id } = conversation();
  const { child, ended, model } = await start(
    ['run', '--resume', id, '--mode', 'auto', 'Run for a while.'],
    [shell("echo 'killed after' > killed.txt; sleep 20")],
  );
  await until(() => fs.readFileSync(file('killed.txt'), 'utf8') === 'killed after\n');
  child.kill('SIGKILL');
  await ended;
  model.close();
  return { id, sent: model.requests };
}
