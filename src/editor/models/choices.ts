// The chosen model, in the user's settings, and those chosen before, so that switching back takes one pick.
import * as vscode from 'vscode';
import * as z from 'zod';
import { Choice } from '../../models/settings';

const RECENT = 'recent-models:v1';
const MAX_RECENT = 8;

export function recentChoices({ globalState }: vscode.ExtensionContext): Choice[] {
  return z.array(Choice).safeParse(globalState.get(RECENT)).data ?? [];
}

export function sameChoice(a: Choice, b: Choice): boolean {
  return a.provider === b.provider && a.baseUrl === b.baseUrl && a.name === b.name;
}

export async function saveChoice(extension: vscode.ExtensionContext, from: Choice, to: Choice): Promise<void> {
  const known = [from, ...recentChoices(extension)].filter(({ name }) => name).map((choice) => Choice.parse(choice));
  // A window that the user set belongs to one model: it goes with it, and comes back with it.
  const choice = { ...Choice.parse(to), contextWindow: known.find((other) => sameChoice(other, to))?.contextWindow };
  const recent = [choice, ...known].filter(
    (one, index, all) => all.findIndex((other) => sameChoice(one, other)) === index,
  );
  await extension.globalState.update(RECENT, recent.slice(0, MAX_RECENT));

  const settings = vscode.workspace.getConfiguration('belay.model');
  const write = (key: keyof Choice, value: unknown): Thenable<void> => settings.update(key, value, true);
  // Settings change one at a time. Without a name there is no model, so no other window meets half of a change.
  const moves = from.provider !== choice.provider || from.baseUrl !== choice.baseUrl;
  if (moves && from.name) await write('name', undefined);
  for (const key of ['provider', 'baseUrl', 'contextWindow'] as const) {
    if (from[key] !== choice[key]) await write(key, choice[key]);
  }
  await write('name', choice.name);
}
