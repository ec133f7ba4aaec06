import { isUtf8 } from 'node:buffer';

/**
 * The text of a file that Belay reads and never writes back. Settings and source start with an ASCII character, so a
 * zero among the first two bytes tells UTF-16 even without a BOM.
 */
export function decodeFile(bytes: Buffer): string {
  if (bytes[0] === 0xff || bytes[1] === 0) return new TextDecoder('utf-16le').decode(bytes);
  if (bytes[0] === 0xfe || bytes[0] === 0) return new TextDecoder('utf-16be').decode(bytes);
  return new TextDecoder(isUtf8(bytes) ? 'utf-8' : 'windows-1252').decode(bytes);
}
