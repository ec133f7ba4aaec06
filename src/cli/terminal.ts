/** Text from a model, a file or a tool must not move the cursor or reorder what the user is about to approve. */
export function plain(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(/[^\P{Cc}\n\t]|[\u202A-\u202E\u2066-\u2069]/gu, '\uFFFD');
}
