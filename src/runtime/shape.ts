// What a JSON Schema says about one value, with its references and alternatives folded together. Where the schema
// leaves doubt, the shape is the wider one, so that nothing is converted or refused that the tool could have taken.
import { isRecord, type Json } from '../common/json';

export class Shape {
  /** The schemas that the value may follow. */
  private readonly parts: Json[] = [];
  /** One of the alternatives takes any value. */
  private unbounded = false;
  /** One of the alternatives is an object with any names. */
  private freeForm = false;

  constructor(
    private readonly root: Json,
    schemas: readonly unknown[] = [root],
  ) {
    const seen = new Set<Json>();
    const visit = (schema: unknown, typed: boolean): void => {
      if (schema === false || (isRecord(schema) && seen.has(schema))) return;
      const part = isRecord(schema) ? schema : {};
      seen.add(part);
      this.parts.push(part);
      const bounded = typed || typesOf(part).length > 0;
      const inner = [part.anyOf, part.oneOf, part.allOf].flatMap(listOf);
      if (typeof part.$ref === 'string') inner.push(this.follow(part.$ref));
      this.unbounded ||= !bounded && !inner.length;
      this.freeForm ||= !typed && !inner.length && part.type === 'object' && !part.properties;
      for (const each of [...inner, part.then ?? false, part.else ?? false]) visit(each, bounded);
    };
    for (const schema of schemas) visit(schema, false);
    this.unbounded ||= !this.parts.length;
  }

  /** Whether the value is of a type that the schema takes. */
  takes(value: unknown): boolean {
    const types = this.parts.flatMap(typesOf);
    return this.unbounded || types.includes(typeOf(value)) || (Number.isInteger(value) && types.includes('integer'));
  }

  /** The same, and among its choices if it has any. */
  allows(value: unknown): boolean {
    const choices = typeof value === 'string' ? this.choices() : [];
    return this.takes(value) && (!choices.length || choices.includes(value));
  }

  /** The values that the schema lists, if it takes no other text. */
  choices(): unknown[] {
    const free = this.parts.some((part) => typesOf(part).includes('string') && !listed(part).length);
    return this.unbounded || free ? [] : this.parts.flatMap(listed);
  }

  names(): string[] {
    const declared = this.parts.flatMap(({ properties }) => (isRecord(properties) ? Object.keys(properties) : []));
    const required = declared.length ? this.parts.flatMap((part) => listOf(part.required).map(String)) : [];
    return [...new Set([...declared, ...required])];
  }

  requires(name: string): boolean {
    return this.parts.some(({ required }) => listOf(required).includes(name));
  }

  /**
   * Whether the object takes names that it does not list. JSON Schema allows them unless it says otherwise, but the
   * usual servers drop them without a word. So only a schema that says so takes them, or one that lists no names.
   */
  takesOtherNames(): boolean {
    const open = ({ additionalProperties, patternProperties }: Json): boolean =>
      Boolean(additionalProperties) || patternProperties !== undefined;
    const takesNone = this.parts[0] === this.root && isRecord(this.root.properties);
    return this.unbounded || this.freeForm || this.parts.some(open) || (!this.names().length && !takesNone);
  }

  property(name: string): Shape {
    const declared = this.parts.flatMap(({ properties }) =>
      isRecord(properties) && Object.hasOwn(properties, name) ? [properties[name]] : [],
    );
    return new Shape(this.root, declared);
  }

  items(): Shape {
    const lists = this.parts.filter((part) => typesOf(part).includes('array'));
    return new Shape(
      this.root,
      lists.map(({ items, prefixItems }) => prefixItems ?? items),
    );
  }

  private follow(reference: string): unknown {
    const [start, ...steps] = reference.split('/');
    return steps.reduce<unknown>((at, step) => (isRecord(at) ? at[step] : undefined), start === '#' && this.root) || {};
  }
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

function listed(part: Json): unknown[] {
  return 'const' in part ? [part.const] : listOf(part.enum);
}

function typesOf(part: Json): unknown[] {
  const named = part.type === undefined ? listed(part).map(typeOf) : [part.type].flat();
  if (!named.length && part.properties) named.push('object');
  return named.length && part.nullable === true ? [...named, 'null'] : named;
}

function typeOf(value: unknown): string {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
}
