import type { Event, Logged } from '../protocol/events';

export function lastEvent<Type extends Event['type']>(events: readonly Logged[], type: Type): Logged<Type> | undefined {
  return events.findLast((event) => event.type === type) as Logged<Type> | undefined;
}

/** The events that no rewind has taken back. */
export function standing(events: readonly Logged[]): Logged[] {
  const kept: Logged[] = [];
  for (const event of events) {
    if (event.type !== 'rewound') kept.push(event);
    else while ((kept.at(-1)?.seq ?? -1) >= event.toSeq) kept.pop();
  }
  return kept;
}

/** Whether this is a call's second decision, on what its rehearsal changed. The first has the same title. */
export function isOfRehearsal({ preview }: Logged<'call_decided'>): boolean {
  return preview?.kind === 'edit' && preview.rehearsal !== undefined;
}
