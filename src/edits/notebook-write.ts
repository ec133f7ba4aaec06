// From a text of cells back to a notebook's JSON. Whatever did not change is copied from the old text, byte for byte.
import type { Node } from 'jsonc-parser';
import { cached } from '../common/collections';
import { sha256 } from '../store/files';
import { withEndingsOf } from '../versions/endings';
import { CR_SIGN, member, type CellText, type Notebook, type NotebookCell } from '../workspace/notebook';

/** What a new notebook starts from. */
export const EMPTY_NOTEBOOK = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n';

/** How the notebook's writer laid out its JSON. */
interface Style {
  /** What stands before an item at this depth. Empty in a notebook of one line. */
  indent(depth: number): string;
  stringify(value: unknown, depth?: number): string;
}

/** For each of `wanted`, the one of `known` with the same key. The keys are tried in turn, and none is taken twice. */
export function pairUp<Wanted, Known>(
  wanted: readonly Wanted[],
  known: readonly Known[],
  keys: readonly ((item: Wanted | Known) => string | undefined)[],
): (Known | undefined)[] {
  const partners: (Known | undefined)[] = wanted.map(() => undefined);
  for (const keyOf of keys) {
    const taken = new Set(partners);
    const free = new Map<string | undefined, Known[]>();
    for (const item of known) if (!taken.has(item)) cached(free, keyOf(item), () => []).push(item);
    free.delete(undefined);
    wanted.forEach((item, index) => (partners[index] ??= free.get(keyOf(item))?.shift()));
  }
  return partners;
}

/** `notebook` with these cells. One that has an origin keeps its id, metadata and outputs. */
export function withCells(
  notebook: Notebook,
  cells: readonly CellText[],
  origins: readonly (NotebookCell | undefined)[],
): string {
  const style = styleOf(notebook.json);
  const hasIds = Number(notebook.value.nbformat_minor) >= 5;
  const ids = new Set([...notebook.cells, ...origins].map((cell) => cell?.value.id));
  // The two sides of a review can both offer a cell, and only one may have its id.
  const owners = new Map<unknown, string>();
  const items = cells.map(({ type, source }, index) => {
    const origin = origins[index];
    if (origin && cached(owners, origin.value.id ?? origin, () => origin.json) === origin.json)
      return withSource(origin, source, style);
    // Derived from the source, so that the same cells always give the same file.
    let id = sha256(source).slice(0, 8);
    while (ids.has(id)) id = sha256(id).slice(0, 8);
    ids.add(id);
    const isCode = type === 'code';
    const cell = {
      cell_type: type,
      ...(isCode && { execution_count: null }),
      ...(hasIds && { id }),
      metadata: {},
      ...(isCode && { outputs: [] }),
      source: linesWithEnds(source),
    };
    return style.stringify(cell, 2);
  });
  const { json, node } = notebook;
  return json.slice(0, node.offset) + listOf(items, json, node, 2, style) + json.slice(endOf(node));
}

function withSource(cell: NotebookCell, source: string, style: Style): string {
  const { json, node, value } = cell;
  const old = member(node, 'source');
  if (!old || source === cell.source) return textAt(json, node);
  const real = withEndingsOf(
    value.source.includes('\n') ? value.source : '',
    /\r(?!\n)/.test(value.source) ? source.replaceAll(CR_SIGN, '\r') : source,
  );
  // A character can be escaped in several ways, so a line that stays is written as it was.
  const spellings = new Map(
    (old.children ?? [old])
      .flatMap((literal) => escapedLines(textAt(json, literal).slice(1, -1)))
      .map((line) => [JSON.parse(`"${line}"`) as string, line]),
  );
  const lines = linesWithEnds(real).map((line) => spellings.get(line) ?? style.stringify(line).slice(1, -1));
  const quoted = lines.map((line) => `"${line}"`);
  const fresh = old.type === 'array' ? listOf(quoted, json, old, 4, style) : `"${lines.join('')}"`;
  return json.slice(node.offset, old.offset) + fresh + json.slice(endOf(old), endOf(node));
}

/** The inside of a JSON string, split after each `\n`. */
function escapedLines(inside: string): string[] {
  const ends = [...inside.matchAll(/\\./g)].flatMap((escape) => (escape[0] === '\\n' ? escape.index + 2 : []));
  return [0, ...ends].map((start, index) => inside.slice(start, ends[index]));
}

function linesWithEnds(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** A JSON array of `items`, spaced as the `old` one was. */
function listOf(items: readonly string[], json: string, old: Node, depth: number, style: Style): string {
  const children = old.children ?? [];
  const [first, second, last] = [children[0], children[1], children.at(-1)];
  if (!items.length) return first ? '[]' : textAt(json, old);
  const open = first ? json.slice(old.offset + 1, first.offset) : style.indent(depth);
  const close = last ? json.slice(endOf(last), endOf(old) - 1) : style.indent(depth - 1);
  const between = first && second ? json.slice(endOf(first), second.offset) : `,${open}`;
  return `[${open}${items.join(between)}${close}]`;
}

function styleOf(json: string): Style {
  const [, ending = '', unit = ''] = /^\s*\{(\r?\n)([ \t]*)/.exec(json) ?? [];
  const indent = (depth: number): string => ending + unit.repeat(depth);
  const escapes = !/[^\0-\x7f]/.test(json) && /(?<!\\)\\u(?!00[0-7])/.test(json);
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return {
    indent,
    stringify(value, depth = 0) {
      const text = JSON.stringify(value, undefined, unit).replaceAll('\n', indent(depth));
      return escapes ? text.replace(/[^\0-\x7f]/g, escape) : text;
    },
  };
}

function endOf({ offset, length }: Node): number {
  return offset + length;
}

function textAt(json: string, node: Node): string {
  return json.slice(node.offset, endOf(node));
}
