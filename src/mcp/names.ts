// Names that every provider accepts. An alias depends only on its own name, so adding a tool never renames another.
import { sha256 } from '../store/files';

const MAX_LENGTH = 64;
const MAX_SERVER_LENGTH = 24;
const HASH_LENGTH = 6;

/** Has no `__`, and no `_` at either end, so one server's prefix is never the start of another's. */
export function serverAlias(name: string): string {
  const safe = name.replace(/[^A-Za-z0-9-]+/g, '_').replace(/^_|_$/g, '');
  const keepsItsLetters = safe !== '' && !/[^ -~]/.test(name);
  return keepsItsLetters && safe.length <= MAX_SERVER_LENGTH ? safe : hashed(safe, name, MAX_SERVER_LENGTH);
}

export function toolPrefix(server: string): string {
  return `mcp__${serverAlias(server)}__`;
}

export function toolAlias(server: string, tool: string): string {
  const prefix = toolPrefix(server);
  const room = MAX_LENGTH - prefix.length;
  const safe = tool.replace(/[^\w-]+/g, '_');
  return prefix + (safe === tool && safe.length <= room ? safe : hashed(safe, tool, room));
}

function hashed(safe: string, original: string, room: number): string {
  const start = safe.slice(0, room - HASH_LENGTH - 1).replace(/_+$/, '');
  return [start, sha256(original).slice(0, HASH_LENGTH)].filter(Boolean).join('_');
}
