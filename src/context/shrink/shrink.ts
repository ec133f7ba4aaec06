import type { Journal } from '../../protocol/journal';
import type { Model } from '../../protocol/model';
import type { Batch } from '../../protocol/shaping';
import { assemble, type Assembly } from '../assemble';
import { applyBatch, inOrder } from '../view';
import type { ShrinkInput } from './draft';
import { planShrink } from './stages';
import { summarise } from './summary';
import { rulesIn, typedText } from './words';

interface Occasion {
  journal: Journal;
  model: Model;
  signal: AbortSignal;
  /** The request's size now, and what the provider would multiply it by. */
  before: number;
  scale: number;
}

/** Plans a batch and logs it. Returns the request that results. One that is still over budget is not logged. */
export async function shrink(
  input: ShrinkInput,
  { journal, model, signal, before, scale }: Occasion,
): Promise<Assembly> {
  const { view, budget, step, counter } = input;
  const apply = (batch: Batch): ReturnType<typeof applyBatch> => {
    const sections = batch.map ? new Map(input.sections).set(batch.map.id, batch.map) : input.sections;
    return applyBatch(view, batch, inOrder(sections.values()), step);
  };
  const { batch, tokens } = planShrink(input);
  const planned = apply(batch);
  if (tokens > budget.total) return assemble(planned.view, input);

  const staying = new Set(planned.view.tail.map(({ id }) => id));
  const entries = view.tail.filter(({ id, section }) => !staying.has(id) && !section);
  const job = { model, entries, budget, spare: budget.total - tokens, counter, signal };
  const summary = batch.fold && entries.length ? await summarise({ ...job, fold: batch.fold }) : undefined;
  const assembly = assemble(apply({ ...batch, ...summary }).view, input);
  const sizes = { before: Math.ceil(before * scale), after: Math.ceil(assembly.tokens * scale) };
  journal.append({ type: 'context_shrunk', step, ...sizes, ...batch, ...summary });

  const kept = new Set(planned.view.carried.flatMap(({ message }) => rulesIn(typedText(message.parts))));
  const lost = planned.retired.filter(
    ({ kind, message }) => kind === 'user' && rulesIn(typedText(message.parts)).some((rule) => !kept.has(rule)),
  );
  if (lost.length) {
    const turns = `${lost[0]?.turn}${lost.at(-1)?.turn === lost[0]?.turn ? '' : ` to ${lost.at(-1)?.turn}`}`;
    const text = `Your messages from turn ${turns} no longer fit the model's window. Pin any rule in them that still holds.`;
    journal.append({ type: 'notice', to: 'user', text });
  }
  return assembly;
}
