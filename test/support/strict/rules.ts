// What the three protocols' rules share. A rule's source is in the comment above it: `owner/name#1` is a GitHub issue
// that quotes the refusal, and "SDK" is the vendor's installed package.
import { createHash } from 'node:crypto';

export class Refused extends Error {
  constructor(
    message,
    readonly status = 400,
  ) {
    super(message);
  }
}

export function need(condition, message, status?) {
  if (!condition) throw new Refused(message, status);
}

export function onlyFields(value, names, where) {
  const known = names.split(' ');
  const extra = Object.keys(value).find((key) => !known.includes(key));
  need(!extra, `${where}${extra}: Extra inputs are not permitted`);
}

export const hash = (...values) => createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 24);
export const pieces = (text) => text.split(/(?<= )/);
/** The text of a message's content, which is a string or a list of parts. */
export const textIn = (content) => (Array.isArray(content) ? content.map(({ text }) => text ?? '').join('') : content);

export function isJsonObject(text) {
  try {
    return JSON.parse(text).constructor === Object;
  } catch {
    return false;
  }
}

/** OpenAI's rules for a function, on both of its protocols. */
export function checkFunction({ name, parameters }, where) {
  // SDK, `FunctionDefinition.name`; chatboxai/chatbox#2400
  need(/^[\w-]{1,64}$/.test(name), `Invalid '${where}.name': string does not match pattern.`);
  // langchain-ai/langchainjs#9804
  need(
    parameters.type === 'object' && !['oneOf', 'anyOf', 'allOf', 'enum', 'not'].some((key) => key in parameters),
    `Invalid schema for function '${name}': schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level.`,
  );
}

export function sendEvent(response, data, name?) {
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.write(`${name ? `event: ${name}\n` : ''}data: ${JSON.stringify(data)}\n\n`);
}
