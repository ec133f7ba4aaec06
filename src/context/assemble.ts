// Turns a view into a request and the report's items. One pure function makes both, so that they cannot disagree.
import { sum } from '../common/collections';
import { textOf } from '../common/messages';
import type { Message } from '../protocol/messages';
import type { ModelRequest, ToolSpec } from '../protocol/model';
import type { Exposure } from '../protocol/policy';
import type { ContextItem, ContextLayer } from '../protocol/report';
import type { Section } from '../protocol/shaping';
import type { Root } from '../protocol/workspace';
import { displayPath } from '../workspace/paths';
import { firstLine, titleOf, type HistoryEntry } from './entry';
import { FRAME, type Counter } from './tokens';
import { isLatestFailure, isRecent, isRequest, turnsOf, type HistorySummary, type Moment, type View } from './view';

export interface ListedTool extends Pick<Exposure, 'state' | 'reason'> {
  spec: ToolSpec;
  /** It is hidden, but an earlier request declared it, and so does this one. */
  held?: boolean;
  /** It came in mid-conversation, after the entry with this id. */
  after?: string;
  /** Its present description, where `spec` keeps an earlier one. A notice has told the model. */
  update?: string;
}

export function isDeclared({ state, held }: ListedTool): boolean {
  return state === 'active' || held === true;
}

export interface AssemblyInput {
  moment: Moment;
  tools: readonly ListedTool[];
  counter: Counter;
  roots: readonly [Root, ...Root[]];
}

/** An item of the context report. `sent` is its content in the request, and is absent if it was left out. */
export interface Piece {
  item: ContextItem;
  sent?: ToolSpec | string | Message;
  entry?: HistoryEntry;
}

export interface Assembly {
  request: Omit<ModelRequest, 'maxOutputTokens'>;
  tokens: number;
  /** In the order in which providers cache a request: tools, system text, messages with the tools that came after them. Made when asked for. */
  pieces(): Piece[];
}

export function assemble(view: View, setting: AssemblyInput): Assembly {
  const { counter, tools } = setting;
  const { head, carried, summary, tail } = view;
  const parts: { message: Message; item: () => ContextItem; entry?: HistoryEntry }[] = [];
  const addEntry = (entry: HistoryEntry): void =>
    void parts.push({ message: entry.message, entry, item: () => entryItem(entry, setting, true) });
  const addHost = (message: Message, item: Pick<ContextItem, 'id' | 'layer' | 'source' | 'reason'>): void => {
    const tokens = counter.message(message);
    parts.push({ message, item: () => ({ ...item, tokens, tokensBefore: tokens, verdict: 'kept' }) });
  };
  carried.forEach(addEntry);
  if (summary) {
    addHost(summary.message, {
      id: 'summary',
      layer: 'history',
      source: `Summary of ${turnsOf(summary.fold)}`,
      reason: originOf(summary),
    });
  }
  if (summary?.notes) {
    const reason = 'Failures and your decisions outlast the summarised history.';
    addHost(summary.notes, { id: 'notes', layer: 'state', source: 'Run notes', reason });
  }
  tail.forEach(addEntry);

  const anchors = new Set(tools.map(({ after }) => after));
  const added = parts.flatMap(({ entry }, after) => {
    const late = entry && anchors.has(entry.id) ? tools.filter((tool) => tool.after === entry.id) : [];
    return late.length ? [{ after, late }] : [];
  });
  const leading = tools.filter((tool) => !added.some(({ late }) => late.includes(tool)));
  const request = {
    system: head.flatMap(({ text }) => text || []).join('\n\n'),
    tools: [...leading.filter(isDeclared), ...added.flatMap(({ late }) => late)].map(({ spec }) => spec),
    messages: parts.map(({ message }) => message),
    ...(added.length > 0 && {
      added: added.map(({ after, late }) => ({ after, tools: late.map(({ spec }) => spec.name) })),
    }),
  };
  return {
    request,
    tokens:
      sum(request.tools, (tool) => counter.tool(tool)) +
      sum(head, (section) => counter.section(section)) +
      sum(request.messages, (message) => counter.message(message)),
    pieces: () => [
      ...leading.map((tool) => toolPiece(tool, counter)),
      ...head.map((section) => ({ item: sectionItem(section, counter), sent: section.text || undefined })),
      ...parts.flatMap(({ message, item, entry }, index) => [
        { item: item(), sent: message, entry },
        ...(added.find(({ after }) => after === index)?.late ?? []).map((tool) => toolPiece(tool, counter)),
      ]),
    ],
  };
}

function originOf({ fold, step, asked, correctedAt }: HistorySummary): string {
  if (correctedAt) return `You corrected it before step ${correctedAt}.`;
  if (asked?.focus) return `You asked for it before step ${step}, with the focus: ${asked.focus}`;
  if (asked) return `You asked for it before step ${step}.`;
  const author = fold.prose ? 'by the model, with a list of calls' : 'without a model, as a list of calls';
  return `Written at step ${step} ${author}.`;
}

function toolPiece(tool: ListedTool, counter: Counter): Piece {
  const { spec, reason } = tool;
  const state = isDeclared(tool) ? 'active' : tool.state;
  const tokens = counter.tool(spec);
  const verdict = ({ active: 'kept', deferred: 'deferred', hidden: 'dropped' } as const)[state];
  const item = { id: `tool:${spec.name}`, layer: 'instructions', source: `Tool ${spec.name}`, reason } as const;
  const sent = state === 'active' ? spec : undefined;
  return { item: { ...item, tokens: sent ? tokens : 0, tokensBefore: tokens, verdict }, sent };
}

function sectionItem(section: Section, counter: Counter): ContextItem {
  const { id, layer, source, path, verdict, reason } = section;
  const tokens = counter.section(section);
  return { id, layer, source, path, tokens, tokensBefore: section.tokensBefore ?? tokens, verdict, reason };
}

export function entryItem(entry: HistoryEntry, setting: AssemblyInput, sent: boolean): ContextItem {
  const { counter, moment, roots } = setting;
  const { id, change, digest, section, redactions = {} } = entry;
  const tokens = sent ? counter.message(entry.message) : 0;
  if (section) return { ...sectionItem(section, counter), id, tokens, tokensBefore: section.tokensBefore ?? tokens };

  const facts = entry.result?.facts;
  const path = facts?.kind === 'read' ? displayPath(roots, facts.path) : undefined;
  const tokensBefore = digest ? digest.tokensBefore + FRAME : counter.message(entry.original);
  const item = { id, layer: layerOf(entry, moment), source: sourceOf(entry, path), path, tokens, tokensBefore };
  const masks = Object.entries(redactions).map(([rule, count]) => `${count} × ${rule}`);
  const masked = masks.length ? ` Secrets were masked: ${masks.join(', ')}.` : '';
  if (change) return { ...item, verdict: change.verdict, reason: change.reason + masked, since: change.step };
  if (digest) return { ...item, verdict: 'digested', reason: digest.reason + masked, since: entry.step + 1 };
  if (masked) return { ...item, verdict: 'redacted', reason: masked.trim() };
  return { ...item, verdict: 'kept', reason: whyKept(entry, moment) };
}

function layerOf(entry: HistoryEntry, moment: Moment): ContextLayer {
  if (isRequest(entry, moment)) return 'message';
  if (entry.kind === 'result') return entry.result?.facts?.kind === 'read' ? 'files' : 'history';
  if (isRecent(entry, moment)) return 'recent';
  return entry.kind === 'user' ? 'state' : 'history';
}

function whyKept(entry: HistoryEntry, moment: Moment): string {
  if (entry.returned) return entry.returned;
  if (isRequest(entry, moment)) return 'The current request is never pushed out.';
  if (isLatestFailure(entry, moment)) return 'The latest failure is never pushed out.';
  if (entry.kind === 'user') return 'Your own words are kept as you wrote them.';
  return isRecent(entry, moment) ? 'It is from the last six turns.' : 'It fits.';
}

function sourceOf(entry: HistoryEntry, path: string | undefined): string {
  const facts = entry.result?.facts;
  if (facts?.kind === 'read') {
    const whole = facts.from <= 1 && facts.to >= facts.lines;
    return `read_file ${path}${whole ? '' : ` (${facts.unit ?? 'line'}s ${facts.from}-${facts.to} of ${facts.lines})`}`;
  }
  if (entry.call) return titleOf(entry.call);
  const text = firstLine(textOf(entry.original.parts).replace('<belay>', ''), 70);
  if (entry.kind === 'user') return `You, turn ${entry.turn}: ${text}`;
  if (entry.kind === 'note') return `Notice: ${text}`;
  const calls = entry.original.parts.flatMap((part) => (part.type === 'call' ? [part.name] : []));
  return `Reply, step ${entry.step}: ${text || `calls ${calls.join(', ')}`}`;
}
