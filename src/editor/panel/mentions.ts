import type { ComposerSource, Suggestion } from '../../protocol/composer';
import type { ContentPart } from '../../protocol/messages';

const MAX_SUGGESTIONS = 30;
/** A source is listed once for a burst of typing, not for each key. */
const FRESH_MS = 3000;

/** The `@` mentions and `/` commands of the message box. */
export class Mentions {
  private readonly sources: { source: ComposerSource; listed?: { at: number; all: Promise<Suggestion[]> } }[] = [];

  add(source: ComposerSource): void {
    this.sources.push({ source });
  }

  async suggest(query: string): Promise<Suggestion[]> {
    const wanted = query.slice(1).toLowerCase();
    return (await this.list(query.charAt(0)))
      .map(({ suggestion }) => ({ suggestion, distance: distance(wanted, suggestion.name.toLowerCase()) }))
      .filter(({ distance }) => distance < Infinity)
      .sort((a, b) => a.distance - b.distance)
      .slice(0, MAX_SUGGESTIONS)
      .map(({ suggestion }) => suggestion);
  }

  /** What the text's command and mentions attach. A word that names nothing stays a word. */
  async attachments(text: string): Promise<ContentPart[]> {
    const parts: ContentPart[] = [];
    const attach = async (trigger: string, names: string[], rest: string): Promise<void> => {
      const listed = await this.list(trigger);
      const found = names.map((name) => listed.find(({ suggestion }) => suggestion.name === name)).find(Boolean);
      if (found) parts.push(...(await found.source.expand(found.suggestion.name, rest)));
    };
    const [, command, rest = ''] = /^\/(\S+)\s*(.*)$/s.exec(text.trim()) ?? [];
    if (command) await attach('/', [command], rest);
    for (const name of new Set(text.match(/(?<=(?:^|\s)@)\S+/g)))
      await attach('@', [name, name.replace(/[.,;:!?)]+$/, '')], '');
    return parts;
  }

  private async list(trigger: string): Promise<{ source: ComposerSource; suggestion: Suggestion }[]> {
    const lists = this.sources
      .filter(({ source }) => source.trigger === trigger)
      .map(async (entry) => {
        const { source } = entry;
        if (!entry.listed || Date.now() - entry.listed.at > FRESH_MS) {
          entry.listed = { at: Date.now(), all: source.list().catch(() => []) };
        }
        return (await entry.listed.all).map((suggestion) => ({ source, suggestion }));
      });
    return (await Promise.all(lists)).flat();
  }
}

/** Lower is better: the start of the last segment, then any substring, then the letters in order. */
function distance(wanted: string, name: string): number {
  if (!wanted) return 0;
  const length = name.length / 1000;
  if (name.startsWith(wanted, name.lastIndexOf('/', name.length - 2) + 1)) return length;
  if (name.includes(wanted)) return 1 + length;
  let at = -1;
  for (const letter of wanted) if ((at = name.indexOf(letter, at + 1)) < 0) return Infinity;
  return 2 + length;
}
