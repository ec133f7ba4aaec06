// Tool schemas as providers take them. A call is still validated against the tool's own schema.
import { byIdentity } from '../common/collections';
import { isRecord, type Json } from '../common/json';
import { sliceText } from '../common/text';
import type { ToolSpec } from '../protocol/model';

const MAX_DEPTH = 12;
/** References can multiply a small schema without end. */
const MAX_NODES = 2000;
const MAX_PLAIN_DESCRIPTION = 1024;
const LONG_BOUND = 500;
const UNIONS = ['anyOf', 'oneOf'];
const NOT_AT_ROOT = new Set([...UNIONS, 'allOf', 'enum', 'const', 'not', '$ref', '$schema', '$id']);
const TYPES = ['string', 'number', 'integer', 'boolean', 'array', 'object'];

/** The tool as it is sent. `plain` is for a provider that is known to take few keywords. */
export function sendable(tool: ToolSpec, plain = false): { name: string; description: string; schema: Json } {
  const { name, description, schema } = tool;
  return {
    name,
    description: tool.plain ? sliceText(description, 0, MAX_PLAIN_DESCRIPTION) : description,
    schema: tool.plain || plain ? plainSchema(schema) : rootObject(schema),
  };
}

/** Every provider wants one plain object at the root. */
const rootObject = byIdentity((schema: Json): Json => {
  const merged = merge(schema, { root: schema, nodes: MAX_NODES }, MAX_DEPTH);
  const kept = Object.entries(merged).filter(([key]) => !NOT_AT_ROOT.has(key));
  return withoutLongBounds({ ...Object.fromEntries(kept), type: 'object', properties: propertiesOf(merged) });
});

/** llama.cpp makes a grammar of the schemas, and one long bound makes it drop the grammar for every tool. */
function withoutLongBounds(schema: Json): Json {
  const text = JSON.stringify(schema, (key, value: unknown) =>
    /^(min|max)(Length|Items)$/.test(key) && typeof value === 'number' && value >= LONG_BOUND ? undefined : value,
  );
  return JSON.parse(text) as Json;
}

/** Only `type`, `description`, `properties`, `required`, `items`, and `enum` of strings. */
const plainSchema = byIdentity((schema: Json): Json =>
  simplify(rootObject(schema), { root: schema, nodes: MAX_NODES }, MAX_DEPTH),
);

interface Walk {
  root: Json;
  nodes: number;
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const propertiesOf = (schema: Json): Json => (isRecord(schema.properties) ? schema.properties : {});

/** One schema for a node's reference and branches: the properties of all, and required where every branch agrees. */
function merge(node: unknown, walk: Walk, depth: number): Json {
  if (!isRecord(node) || depth === 0 || walk.nodes-- <= 0) return {};
  const inner = (nodes: unknown[]): Json[] => nodes.map((item) => merge(item, walk, depth - 1));
  const all = inner([...(typeof node.$ref === 'string' ? [lookUp(walk.root, node.$ref)] : []), ...listOf(node.allOf)]);
  const any = inner(UNIONS.flatMap((key) => listOf(node[key]))).filter(({ type }) => type !== 'null');
  if (!all.length && !any.length) return node;

  const variants = new Map<string, Map<string, unknown>>();
  for (const [name, schema] of [node, ...all, ...any].flatMap((part) => Object.entries(propertiesOf(part)))) {
    variants.set(name, (variants.get(name) ?? new Map<string, unknown>()).set(JSON.stringify(schema), schema));
  }
  const properties = [...variants].map(([name, found]): [string, unknown] => {
    const schemas = [...found.values()];
    return [name, schemas.length === 1 ? schemas[0] : { anyOf: schemas }];
  });
  const shared = listOf(any[0]?.required).filter((name) =>
    any.every(({ required }) => listOf(required).includes(name)),
  );
  const required = [...new Set([...[node, ...all].flatMap((part) => listOf(part.required)), ...shared])];
  const choices = any.map(choicesOf);
  return {
    ...(any.length > 0 && { type: any[0]?.type, items: any[0]?.items, description: any[0]?.description }),
    ...(any.length > 0 && choices.every(({ length }) => length) && { enum: choices.flat() }),
    ...all.reduce((whole, part) => ({ ...whole, ...part }), {}),
    ...node,
    ...(properties.length > 0 && { properties: Object.fromEntries(properties) }),
    ...(required.length > 0 && { required }),
  };
}

function choicesOf(schema: Json): unknown[] {
  return 'const' in schema ? [schema.const] : listOf(schema.enum).filter((value) => value !== null);
}

function lookUp(root: Json, reference: string): unknown {
  if (!reference.startsWith('#')) return undefined;
  const keys = reference.split('/').map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  return keys.slice(1).reduce<unknown>((node, key) => (node as Json | null | undefined)?.[key], root);
}

function simplify(node: unknown, walk: Walk, depth: number): Json {
  const schema = merge(node, walk, depth);
  const choices = choicesOf(schema);
  const implied = schema.properties ? 'object' : schema.items ? 'array' : typeof choices[0];
  const type = [schema.type, implied, 'string'].flat().find((name) => TYPES.includes(name as string));
  const plain: Json = { type, ...(typeof schema.description === 'string' && { description: schema.description }) };
  if (type === 'array') plain.items = simplify([schema.items].flat()[0], walk, depth - 1);
  else if (type === 'object') {
    const properties = Object.entries(propertiesOf(schema));
    plain.properties = Object.fromEntries(properties.map(([name, item]) => [name, simplify(item, walk, depth - 1)]));
    const required = listOf(schema.required).filter((name) => properties.some(([key]) => key === name));
    if (required.length) plain.required = required;
  } else if (type === 'string' && choices.length && choices.every((value) => typeof value === 'string')) {
    plain.enum = [...new Set(choices)];
  }
  return plain;
}
