// The one rule for every tool's arguments: convert what leaves no doubt, and refuse by name what the tool would drop.
import { isDeepStrictEqual } from 'node:util';
import { Refusal } from '../common/errors';
import { deeperThan, isRecord, MAX_ARGUMENT_DEPTH, parseJson, type Json } from '../common/json';
import { bare, meantName } from '../common/spellings';
import { listNames, shorten } from '../common/text';
import type { Tool } from '../protocol/tool';
import { parseArguments } from './arguments';
import { translated } from './foreign-arguments';
import { Shape } from './shape';

/** A model's remarks on its call, which ask nothing of the tool. */
const REMARKS = ['explanation', 'justification'];
/** How models leave out an optional argument, where the schema does not take these as a value. */
const ABSENT: unknown[] = [null, '', 'null', 'None'];
/** A number whose text is lost once it is parsed, such as `1.0`. */
const RESPELT_NUMBER = /[:,[]\s*-?\d+(\.\d+|[eE][-+]?\d+)+\s*[,}\]]/;

interface Reading {
  tool: Pick<Tool, 'id' | 'source' | 'sideEffect' | 'schema' | 'accepts'>;
  /** Each number in the call prints as the model wrote it. */
  exactNumbers: boolean;
}

/** The arguments as the tool takes them. A value that cannot be converted is left for the tool's own check to name. */
export function conformArguments(tool: Reading['tool'], text: string): Json {
  const args = parseArguments(text);
  const pairs = tool.source.kind === 'builtin' ? translated(tool.id, args) : Object.entries(args);
  const shape = new Shape(tool.accepts ?? tool.schema);
  return conformObject({ tool, exactNumbers: !RESPELT_NUMBER.test(text) }, shape, pairs, '');
}

function conformObject(reading: Reading, shape: Shape, pairs: [string, unknown][], at: string): Json {
  const { tool } = reading;
  const names = shape.names();
  const open = shape.takesOtherNames();
  const result = new Map<string, unknown>();
  const unknown: string[] = [];
  for (const [written, given] of pairs) {
    const meant = meantName(written, names, tool.source.kind === 'builtin');
    // Where any name is taken, another spelling stands only for a required argument that would be missing.
    const missing = meant !== undefined && shape.requires(meant) && !pairs.some(([other]) => other === meant);
    const name = open && !missing ? written : meant;
    if (name === undefined) {
      if (given !== null && !isRemark(tool, bare(written))) unknown.push(`"${shorten(at + written, 80)}"`);
      continue;
    }
    const property = shape.property(name);
    const value = conformValue(reading, property, given, `${at}${name}.`);
    const meansValue = property.allows(given) || property.choices().includes(value);
    if (ABSENT.includes(given) && !meansValue && !shape.requires(name)) continue;
    if (result.has(name) && !isDeepStrictEqual(result.get(name), value))
      throw invalid(`${at}${name} is given twice, under different names and with different values.`);
    result.set(name, value);
  }
  if (!unknown.length) return Object.fromEntries(result);
  const listed = at ? names : new Shape(tool.schema).names();
  const known = listed.length ? `It takes: ${listed.map((name) => at + name).join(', ')}.` : 'It takes none.';
  throw invalid(`${tool.id} has no argument ${listNames(unknown)}. ${known}`);
}

/** For a server's tool that writes, `description` may be meant as content, such as the body of an issue. */
function isRemark({ source, sideEffect }: Reading['tool'], name: string): boolean {
  return name === 'description' ? source.kind === 'builtin' || sideEffect === 'read' : REMARKS.includes(name);
}

function conformValue(reading: Reading, shape: Shape, given: unknown, at: string): unknown {
  const value = shape.takes(given) ? given : (readingsOf(reading, given).find((each) => shape.takes(each)) ?? given);
  if (!shape.takes(value)) return given;
  if (at.split('.').length > MAX_ARGUMENT_DEPTH) return value;
  if (isRecord(value)) return conformObject(reading, shape, Object.entries(value), at);
  if (Array.isArray(value)) {
    const items = shape.items();
    return value.map((item, index) => conformValue(reading, items, item, `${at}${index}.`));
  }
  const choices = typeof value === 'string' ? shape.choices() : [];
  const alike = choices.filter((choice) => String(choice).toLowerCase() === String(value).toLowerCase());
  return alike.length === 1 ? alike[0] : value;
}

/** What else a value may stand for, the likeliest first. */
function readingsOf({ exactNumbers }: Reading, value: unknown): unknown[] {
  if (value === null) return [];
  if (Array.isArray(value)) return value.length === 1 ? value : [];
  if (typeof value !== 'string') {
    const printable = typeof value === 'boolean' || (exactNumbers && Number.isSafeInteger(value));
    return [...(printable ? [JSON.stringify(value)] : []), [value]];
  }
  const parsed = parseJson(/^(true|false)$/i.test(value) ? value.toLowerCase() : value);
  const lossy = typeof parsed === 'number' && !(Math.abs(parsed) <= Number.MAX_SAFE_INTEGER);
  const meant =
    parsed === undefined || parsed === null || lossy || deeperThan(parsed, MAX_ARGUMENT_DEPTH) ? [] : [parsed];
  // Text that begins like a list, or could be several items, is not taken for a list of one.
  return [...meant, ...(/^\s*\[|[,\n]/.test(value) ? [] : [[value]])];
}

function invalid(cause: string): Refusal {
  return new Refusal('invalid_arguments', `${cause} Nothing was done.`);
}
