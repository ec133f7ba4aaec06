import { createHmac, randomBytes } from 'node:crypto';
import path from 'node:path';
import * as z from 'zod';
import { stateFile } from '../../store/files';

export const PLACEHOLDER = /\[REDACTED:[0-9a-f]{10}\]/g;

/** Also without its brackets, which a shell command may escape. */
export function hasPlaceholder(text: string): boolean {
  return /REDACTED:[0-9a-f]{10}/.test(text);
}

/**
 * Names a secret by a keyed hash: the same in every conversation, and useless for guessing a weak password, since
 * the key never leaves Belay's home.
 */
export function placeholders(home: string): (secret: string) => string {
  let key: string | undefined;
  return (secret) => {
    key ??= loadKey(home);
    return `[REDACTED:${createHmac('sha256', key).update(secret).digest('hex').slice(0, 10)}]`;
  };
}

function loadKey(home: string): string {
  const file = stateFile(path.join(home, 'placeholder-key.json'), 1, z.string().min(32));
  const fresh = randomBytes(32).toString('hex');
  try {
    if (file.read() === undefined) file.write(fresh);
    return file.read() ?? fresh;
  } catch {
    // Masking must go on. The placeholders then hold until this process ends.
    return fresh;
  }
}
