// Random three-way merges, and what git makes of them.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';

export const textOf = (lines) => lines.map((line) => `${line}\n`).join('');

/** Applies edits, which count lines in `lines`. One that overlaps the edit before it is left out. */
export function edited(lines, edits) {
  const placed = edits.map((edit) => ({ ...edit, at: edit.at % (lines.length + 1) })).sort((a, b) => a.at - b.at);
  const result = [];
  let next = 0;
  for (const { at, drop, add } of placed) {
    if (at < next) continue;
    result.push(...lines.slice(next, at), ...add);
    next = at + drop;
  }
  return [...result, ...lines.slice(next)];
}

const editsOf = (added) =>
  fc.array(fc.record({ at: fc.noBias(fc.nat(999)), drop: fc.nat(2), add: added }), { minLength: 1, maxLength: 3 });

const symbol = fc.constantFrom('a', 'b', 'c', '', '{', '}');
const name = fc.constantFrom('load', 'save', 'open', 'close', 'find', 'list', 'send', 'wait', 'sort', 'copy', 'move');
const statement = fc.oneof(
  fc.tuple(name, name).map(([a, b]) => [`  const ${a} = ${b}(input);`]),
  fc.tuple(name, name).map(([a, b]) => [`  if (!${a}) {`, `    return ${b};`, '  }']),
  fc.constantFrom([''], ['  return null;'], ['  count++;']),
);
const routine = fc
  .tuple(name, fc.array(statement, { minLength: 1, maxLength: 4 }))
  .map(([called, body]) => [`function ${called}(input) {`, ...body.flat(), '}', '']);

/** For each kind of text: its lines, and a few edits to them. */
export const TEXTS = {
  'six distinct lines': {
    lines: fc.array(symbol, { minLength: 3, maxLength: 14, size: 'max' }),
    edits: editsOf(fc.array(symbol, { maxLength: 2 })),
  },
  code: {
    lines: fc.array(routine, { minLength: 2, maxLength: 6 }).map((routines) => routines.flat()),
    edits: editsOf(fc.oneof(fc.constant([]), statement, statement, routine)),
  },
};

/** Base, wanted and current. */
export const triples = ({ lines, edits }) =>
  fc
    .tuple(lines, edits, edits)
    .map(([base, ...sides]) => [base, ...sides.map((side) => edited(base, side))].map(textOf));

/** `undefined` for a conflict. */
export function gitMerge(folder, base, wanted, current) {
  const files = Object.entries({ current, base, wanted }).map(([file, text]) => {
    fs.writeFileSync(path.join(folder, file), text);
    return file;
  });
  const { status, stdout, stderr } = spawnSync('git', ['merge-file', '-p', ...files], {
    cwd: folder,
    encoding: 'utf8',
  });
  if (status === null || status > 127) throw new Error(`git merge-file failed: ${stderr}`);
  return status ? undefined : stdout;
}
