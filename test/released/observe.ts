// What a script can see of one run of the command line. A release is recorded with this, and later builds are held to it.
import fs from 'node:fs';
import path from 'node:path';
import { writeFiles } from '../support/folders';
import { startModel } from '../support/model-server';
import { filesUnder, startCli } from './frozen';

/** In a command's arguments: the scripted model's address. */
export const MODEL = '{model}';
/** In place of a reply: the user presses Ctrl+C while the model thinks. */
export const CTRL_C = '{ctrl+c}';
/** In what was seen: the folder that holds the home and the workspace. */
const TOP = '{top}';

/**
 * Runs `belay ARGS` after writing `files` into the workspace. With `exact`, the output's values count too, and not only
 * its fields. `seen` is the promise; `stderr` is only there to explain a failure.
 */
export async function observe(dist, place, { args, files = {}, replies = [], input, exact = false }) {
  writeFiles(place.folder, files);
  const before = contentsOf(place.folder);
  const model = await startModel(
    replies.map((reply) => (reply === CTRL_C ? () => void cli.child.kill('SIGINT') : reply)),
    { lenient: true },
  );
  const words = args.map((word) => (word === MODEL ? model.url : word));
  const cli = startCli(dist, place, words, input);
  const { status, stdout, stderr } = await cli.ended.finally(() => model.close());

  const text = stdout.replaceAll(place.top, TOP);
  const isJson = text !== '' && (args.includes('--json') || args.includes('--request') || args[0] === 'classify');
  // One value on several lines, or one value on each line.
  const values = isJson ? (text.startsWith('{\n') ? [text] : text.trimEnd().split('\n')).map((j) => JSON.parse(j)) : [];
  const after = contentsOf(place.folder);
  const changed = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
  const seen = {
    status,
    changed: changed.sort().map((name) => `${name}: ${after[name] ?? 'gone'}`),
    ...(isJson && { fields: [...new Set(values.flatMap((value) => fieldsOf(value, value.type ?? '')))].sort() }),
    ...(isJson && args[0] === 'run' && { course: courseOf(values) }),
    ...(exact && { output: isJson ? withoutSentences(values) : text }),
  };
  return { seen, stderr };
}

/** By each file's name: whether it is executable, and its bytes as Latin-1. */
function contentsOf(folder) {
  const files = filesUnder(folder).filter((file) => fs.lstatSync(file).isFile());
  const describe = (file) =>
    `${fs.statSync(file).mode & 0o100 ? 'executable' : 'file'} ${fs.readFileSync(file, 'latin1')}`;
  return Object.fromEntries(files.map((file) => [path.relative(folder, file), describe(file)]));
}

/** Such as `.entries[].tool: string`. The fields of a tool's schema are its arguments, which are compared elsewhere. */
function fieldsOf(value, name) {
  if (value === null || typeof value !== 'object') return [`${name}: ${value === null ? 'null' : typeof value}`];
  if (name.endsWith('.schema')) return [`${name}: object`];
  const isList = Array.isArray(value);
  const inner = Object.entries(value).flatMap(([key, item]) => fieldsOf(item, isList ? `${name}[]` : `${name}.${key}`));
  return [`${name}: ${isList ? 'array' : 'object'}`, ...inner];
}

/** What the flags, settings and calls did, in the order of the log. */
function courseOf(events) {
  const decided = ({ callId }) =>
    events.find((event) => event.type === 'call_decided' && event.callId === callId)?.decision ?? {};
  const words = {
    turn_started: ({ turn, mode, profile }) => ['turn', turn, mode, profile],
    step_started: ({ step, provider, model, window }) => ['step', step, provider, model, window],
    call_finished: (event) => [event.callId, event.result.error ?? 'ok', decided(event).verdict, decided(event).rule],
    turn_ended: ({ outcome }) => ['end', outcome.kind],
  };
  return events.flatMap((event) => words[event.type]?.(event).join(' ').trim() ?? []);
}

/** Sentences for people may be reworded, and a staged file's `version` means nothing but "changed". */
function withoutSentences(values) {
  const isFree = (key, value) => typeof value === 'string' && /^(reason|answer|title|version)$/.test(key);
  return JSON.parse(JSON.stringify(values, (key, value) => (isFree(key, value) ? undefined : value)));
}
