// Ranks tools for a query: BM25 over name, description and parameters, with stems and near-synonyms.
import { byIdentity, sum } from '../common/collections';
import { isRecord } from '../common/json';
import type { Tool } from '../protocol/tool';
import { stem, synonymsOf, termsOf } from './tool-vocabulary';

const MAX_QUERY_TERMS = 64;
const MAX_FIELD_LENGTH = 4000;
const SATURATION = 1.5;
const SYNONYM_WEIGHT = 0.6;
const PREFIX_WEIGHT = 0.5;

/** How much each term says of a tool. */
type Weights = Map<string, number>;

/**
 * The tools that a query asks for by name, with or without a server's prefix. A name that is a plain word, such as
 * `forget`, counts only in a list of names.
 */
export function toolsNamed(tools: readonly Tool[], query: string): Tool[] {
  const words = query.split(/[^\w-]+/).filter((word) => termsOf(word).length);
  const isList = words.every((word) => word.includes('_') || tools.some(({ id }) => id === word));
  const names = words.filter((word) => isList || word.includes('_'));
  const meant = (name: string): Tool[] => {
    const exact = tools.filter(({ id }) => id === name);
    // A server's tool may have the name of a built-in one, so a short name finds both.
    return [...exact, ...tools.filter((tool) => tool.id !== name && ownName(tool) === name)];
  };
  return [...new Set(names.flatMap(meant))];
}

/** Best first. One synonym alone is no match for a query of several words. */
export function searchTools(tools: readonly Tool[], query: string, limit: number): Tool[] {
  const documents = tools.map((tool) => ({ tool, weights: weightsOf(tool), score: 0, covered: 0 }));
  const vocabulary = [...new Set(documents.flatMap(({ weights }) => [...weights.keys()]))];
  const terms = [...new Set(termsOf(query))].slice(0, MAX_QUERY_TERMS);
  for (const term of terms) {
    const forms = formsOf(term, vocabulary);
    const strengths = documents.map(({ weights }) =>
      Math.max(...forms.map(([form, weight]) => weight * saturate(weights.get(form) ?? 0))),
    );
    // A tool that has only a synonym counts as a fraction of a tool towards how common the term is.
    const matches = documents.map(({ weights }) =>
      Math.max(...forms.map(([form, weight]) => (weights.has(form) ? weight : 0))),
    );
    const frequency = sum(matches, (match) => match);
    const rarity = Math.log(1 + (tools.length - frequency + 0.5) / (frequency + 0.5));
    documents.forEach((document, index) => {
      document.score += rarity * (strengths[index] ?? 0);
      document.covered += matches[index] ?? 0;
    });
  }
  return documents
    .filter(({ covered }) => covered > 0 && covered >= Math.min(1, terms.length / 2))
    .sort((a, b) => b.score - a.score || a.tool.id.length - b.tool.id.length)
    .slice(0, limit)
    .map(({ tool }) => tool);
}

function formsOf(term: string, vocabulary: readonly string[]): [string, number][] {
  const related = (other: string): boolean =>
    Math.min(other.length, term.length) >= 4 && (other.startsWith(term) || term.startsWith(other));
  return [
    [term, 1],
    ...synonymsOf(term).map((form): [string, number] => [form, SYNONYM_WEIGHT]),
    ...vocabulary.filter(related).map((form): [string, number] => [form, PREFIX_WEIGHT]),
  ];
}

function saturate(weight: number): number {
  return weight / (weight + SATURATION);
}

const weightsOf = byIdentity((tool: Tool): Weights => {
  const weights: Weights = new Map();
  const add = (text: string, weight: number, usualLength: number): void => {
    const terms = termsOf(text.slice(0, MAX_FIELD_LENGTH));
    const each = weight / (0.4 + (0.6 * terms.length) / usualLength);
    for (const term of terms) weights.set(term, (weights.get(term) ?? 0) + each);
  };
  add(ownName(tool), 3, 3);
  add(tool.description, 1, 20);
  add(parameterText(tool.schema).join(' '), 0.4, 20);
  if (tool.source.kind === 'mcp') add(tool.source.server, 1, 1);
  return weights;
});

/** Without the server's prefix. */
function ownName({ id }: Tool): string {
  return id.replace(/^mcp__.+?__/, '');
}

function parameterText(schema: unknown): string[] {
  if (!isRecord(schema)) return [];
  const { description, properties, items, enum: values } = schema;
  const members = isRecord(properties) ? Object.entries(properties) : [];
  return [
    ...[description, values].flat().filter((text) => typeof text === 'string'),
    ...members.flatMap(([name, member]) => [name, ...parameterText(member)]),
    ...parameterText(items),
  ];
}

/** The words that occur most in these tools' names, which tell a model what a search could find. */
export function topicsOf(tools: readonly Tool[], limit: number): string[] {
  const counts = new Map<string, { word: string; count: number }>();
  for (const word of tools.flatMap((tool) => ownName(tool).match(/[A-Za-z][a-z]{2,15}/g) ?? [])) {
    const key = stem(word.toLowerCase());
    if (/^(get|list|creat|updat|delet|add|set|with|for)$/.test(key)) continue;
    const entry = counts.get(key) ?? { word: word.toLowerCase(), count: 0 };
    counts.set(key, { ...entry, count: entry.count + 1 });
  }
  return [...counts.values()]
    .sort((a, b) => b.count - a.count)
    .slice(0, limit)
    .map(({ word }) => word);
}
