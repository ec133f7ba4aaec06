// What a build declares: its settings, ids and tools. And the rules by which a later build still honours them.
import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';

const PROSE = /^(description|markdownDescription|(markdownE|e)numDescriptions|defaultSnippets)$/;

/** `repository` is a checkout of Belay. */
export function declaredIn(repository) {
  const read = (name) => fs.readFileSync(path.join(repository, name), 'utf8');
  const { name, publisher, bin, contributes } = JSON.parse(read('package.json'));
  const settings = [contributes.configuration].flat().flatMap(({ properties }) => Object.entries(properties));
  const views = [contributes.viewsContainers, contributes.views].flatMap(Object.values).flat();
  // Only this snapshot has the editor's tools as well. A test holds it equal to what a model is sent.
  const tools = read('test/snapshots/request.txt').matchAll(/^## (\w+) \(\w+\)\n[^]*?^(\{\n[^]*?^\})$/gm);
  return {
    ids: {
      extension: [`${publisher}.${name}`],
      programs: Object.keys(bin),
      commands: contributes.commands.map(({ command }) => command),
      views: [...views, ...contributes.walkthroughs].map(({ id }) => id),
    },
    settings: Object.fromEntries(settings.map(([id, schema]) => [id, withoutProse({ scope: 'window', ...schema })])),
    tools: Object.fromEntries([...tools].map(([, tool, schema]) => [tool, withoutProse(JSON.parse(schema))])),
  };
}

/** A property may itself be called `description`, so the names under `properties` all stay. */
function withoutProse(schema, isNames = false) {
  if (Array.isArray(schema)) return schema.map((item) => withoutProse(item));
  if (schema === null || typeof schema !== 'object') return schema;
  const kept = Object.entries(schema).filter(([key]) => isNames || !PROSE.test(key));
  return Object.fromEntries(kept.map(([key, value]) => [key, withoutProse(value, !isNames && key === 'properties')]));
}

/** Each way in which the JSON Schema `now` refuses a value that `then` took, or gives it another default or scope. */
export function narrowings(then, now, name) {
  if (now === undefined) return [`${name} is gone`];
  return Object.keys({ ...then, ...now }).flatMap((key) => {
    const [was, is] = [then[key], now[key]];
    if (key === 'properties') {
      return Object.keys(was ?? {}).flatMap((field) => narrowings(was[field], is?.[field], `${name}.${field}`));
    }
    if (/^(items|additionalProperties)$/.test(key) && typeof was === 'object' && typeof is === 'object') {
      return narrowings(was, is, `${name}[]`);
    }
    return isAsWide(key, was, is) ? [] : [`${name}: ${key} was ${JSON.stringify(was)}, and is ${JSON.stringify(is)}`];
  });
}

function isAsWide(key, was, is) {
  if (key === 'default' || key === 'scope') return isDeepStrictEqual(was, is);
  if (is === undefined || isDeepStrictEqual(was, is)) return true;
  if (key === 'required') return is.every((field) => was?.includes(field));
  if (was === undefined) return false;
  if (key === 'type' || key === 'enum') return [was].flat().every((value) => [is].flat().includes(value));
  if (key === 'anyOf') return was.every((old) => is.some((choice) => !narrowings(old, choice, '').length));
  if (/^(min|exclusiveMin)/.test(key)) return is <= was;
  if (/^(max|exclusiveMax)/.test(key)) return is >= was;
  return false;
}

/** `actual` without the fields that `expected` lacks, at any depth: a later build may add fields, but not items. */
export function knownPart(actual, expected) {
  if (Array.isArray(actual)) return actual.map((item, index) => knownPart(item, expected?.[index]));
  if (![actual, expected].every((value) => value !== null && typeof value === 'object')) return actual;
  const known = Object.entries(actual).filter(([key]) => key in expected);
  return Object.fromEntries(known.map(([key, value]) => [key, knownPart(value, expected[key])]));
}
