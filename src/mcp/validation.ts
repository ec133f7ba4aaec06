// Checks arguments against a server's JSON Schema. Loaded at the first call, since Ajv is large.
import { runInNewContext } from 'node:vm';
import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { byIdentity } from '../common/collections';
import { attempt, Refusal } from '../common/errors';
import { subschemas, type Schema } from './definitions';

/** A server's `pattern` could otherwise hold the host for ever. */
const TIME_LIMIT_MS = 2000;
const MAX_ERRORS = 8;

const OPTIONS: Options = {
  strict: false,
  allErrors: true,
  validateSchema: false,
  validateFormats: false,
  meta: false,
  logger: false,
  code: { regExp: Object.assign(lenientPattern, { code: 'lenientPattern' }) },
};

const validatorOf = byIdentity(compile);

/** What is wrong with `value`, if anything. Throws a `Refusal` when the schema cannot judge it. */
export function violations(schema: Schema, value: unknown): string | undefined {
  try {
    const validate = validatorOf(schema);
    const valid: unknown = runInNewContext('check()', { check: () => validate(value) }, { timeout: TIME_LIMIT_MS });
    return valid ? undefined : (validate.errors ?? []).slice(0, MAX_ERRORS).map(describe).join('; ');
  } catch (error) {
    // The time-out is an error of the other context, and so no `Error` of this one.
    const cause = error instanceof Error ? error.message : 'it takes too long';
    throw new Refusal('invalid_schema', `The arguments cannot be checked against the server's schema: ${cause}.`);
  }
}

/** Many servers name no dialect, or the wrong one. */
function compile(schema: Schema): ValidateFunction {
  const [Named, Other] = /draft-0[4-7]/.test(String(schema.$schema)) ? [Ajv, Ajv2020] : [Ajv2020, Ajv];
  const modern = modernised(schema);
  return attempt(() => new Named(OPTIONS).compile(modern)) ?? new Other(OPTIONS).compile(modern);
}

/** Rewrites the keywords of draft 4 and OpenAPI on which Ajv throws. */
function modernised(schema: Schema): Schema {
  const copy = structuredClone(schema);
  for (const part of subschemas(copy)) {
    delete part.$schema;
    delete part.$async;
    delete part.id;
    if (!Array.isArray(part.required)) delete part.required;
    if (part.type === undefined) delete part.nullable;
    if (typeof part.exclusiveMinimum === 'boolean')
      part.exclusiveMinimum = part.exclusiveMinimum ? part.minimum : undefined;
    if (typeof part.exclusiveMaximum === 'boolean')
      part.exclusiveMaximum = part.exclusiveMaximum ? part.maximum : undefined;
  }
  return copy;
}

/** A pattern in another language's syntax is left for the server to check. */
function lenientPattern(pattern: string): RegExp {
  return attempt(() => new RegExp(pattern, 'u')) ?? attempt(() => new RegExp(pattern)) ?? /(?:)/;
}

function describe({ instancePath, message, params }: ErrorObject): string {
  const { allowedValues, additionalProperty } = params as Record<string, unknown>;
  const detail = allowedValues ?? additionalProperty;
  const where = instancePath.slice(1).replaceAll('/', '.');
  return `${where && `${where}: `}${message ?? 'is invalid'}${detail === undefined ? '' : ` (${JSON.stringify(detail)})`}`;
}
