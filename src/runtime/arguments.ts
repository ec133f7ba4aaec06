import * as z from 'zod';
import { messageOf, Refusal } from '../common/errors';
import { deeperThan, MAX_ARGUMENT_DEPTH } from '../common/json';

const MAX_LENGTH = 8_000_000;
const Arguments = z.record(z.string(), z.unknown());

/** The object that a call's argument text stands for. Empty text is no arguments; broken text is never repaired. */
export function parseArguments(text: string): Record<string, unknown> {
  if (text.length > MAX_LENGTH)
    throw new Refusal('invalid_arguments', `The arguments are over ${MAX_LENGTH} characters.`);
  let json: unknown;
  try {
    json = text.trim() ? JSON.parse(text) : {};
  } catch (error) {
    throw new Refusal('invalid_json', `The arguments are not valid JSON: ${messageOf(error)}`);
  }
  const args = Arguments.safeParse(json).data;
  if (!args) throw new Refusal('invalid_arguments', 'The arguments are not a JSON object.');
  if (deeperThan(args, MAX_ARGUMENT_DEPTH))
    throw new Refusal('invalid_arguments', `The arguments nest over ${MAX_ARGUMENT_DEPTH} levels deep.`);
  return args;
}
