/** Where a secret stands in a text. */
export interface Span {
  start: number;
  end: number;
  /** The rule that found it. */
  rule: string;
}

/** In order, with those that overlap joined. */
export function joinSpans(spans: readonly Span[]): Span[] {
  const joined: Span[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else if (span.end > span.start) joined.push({ ...span });
  }
  return joined;
}
