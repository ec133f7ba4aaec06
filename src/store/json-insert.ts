// Adds to a settings file by inserting text alone, so that its comments and layout stay as they are.
import { findNodeAtLocation, stripComments, type Edit, type Node } from 'jsonc-parser';
import { parseJsonFile } from './json-file';

/** What adds `name` to the object-valued `setting` in `text`. Throws an error that names `file` if nothing can. */
export function entryInsertions(file: string, text: string, setting: string, name: string, value: unknown): Edit[] {
  const parsed = parseJsonFile(file, text);
  if (parsed.kind === 'invalid') throw new Error(parsed.problem);
  const { tree, lineOf } = parsed;
  const newline = /\r\n?|\n/.exec(text)?.[0] ?? '\n';
  if (!tree) {
    const whole = `${/[^\r\n]$/.test(text) ? '\n' : ''}${JSON.stringify({ [setting]: { [name]: value } }, null, 2)}\n`;
    return [{ offset: text.length, length: 0, content: whole.replaceAll('\n', newline) }];
  }

  const found = settingIn(tree, setting);
  const parent = found ?? tree;
  if (parent.type !== 'object') throw new Error(`${file}:${lineOf(parent)}: this is not an object.`);
  const taken = found && findNodeAtLocation(found, [name]);
  if (taken) throw new Error(`${file}:${lineOf(taken)}: "${name}" is there already.`);

  const close = parent.offset + parent.length - 1;
  const last = parent.children?.at(-1);
  const lastEnd = last ? last.offset + last.length : close;
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const margin =
    /[ \t]*/.exec(
      text
        .slice(0, parent.offset)
        .split(/[\r\n]/)
        .at(-1) ?? '',
    )?.[0] ?? '';
  const member = JSON.stringify(found ? { [name]: value } : { [setting]: { [name]: value } }, null, unit)
    .slice(1, -2)
    .replaceAll('\n', newline + margin);
  // After the comments that end the object, and before the line of its closing brace.
  const end = text.slice(0, close).trimEnd().length;
  const lineEnd = text.slice(end, close).search(/[\r\n]/);
  const needsComma = last && !stripComments(text.slice(lastEnd, close)).includes(',');
  return [
    ...(needsComma ? [{ offset: lastEnd, length: 0, content: ',' }] : []),
    lineEnd < 0
      ? { offset: close, length: 0, content: member + newline + margin }
      : { offset: end + lineEnd, length: 0, content: member },
  ];
}

/** As in VS Code, the last of two equal keys counts, and a dotted name may be written as nested objects. */
function settingIn(parent: Node, setting: string): Node | undefined {
  const values = (parent.type === 'object' ? (parent.children ?? []) : []).map(({ children: [key, value] = [] }) => {
    const name = String(key?.value);
    if (name === setting) return value;
    return value && setting.startsWith(`${name}.`) ? settingIn(value, setting.slice(name.length + 1)) : undefined;
  });
  return values.findLast(Boolean);
}
