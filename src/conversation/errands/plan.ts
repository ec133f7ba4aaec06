// The plan as a document that the user edits, and the two ways out of planning.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { t } from '@vscode/l10n';
import { textPart } from '../../common/messages';
import type { Host } from '../../host/host';
import type { ContentPart } from '../../protocol/messages';
import { writePrivate } from '../../store/files';
import { realPath } from '../../workspace/paths';
import type { Conversation } from '../conversation';

/** A pin is never pushed out, so its size is bounded. */
const MAX_PLAN = 50_000;
/** A later plan replaces the pin of an earlier one. */
const PIN = 'plan';

export const PLAN_PROMPT =
  'Plan first\nInvestigate, and change nothing yet. Use ask_user where a decision is mine. Then answer with the plan, in Markdown under a "# " heading: the steps, the files they change, and how to check the result. When I ask for a change, answer with the whole plan again.';

/** The file of the latest plan, written now if need be. Each version has a file of its own, so no edit is overwritten. */
export function planFile({ errands, log }: Conversation): string | undefined {
  const draft = errands.planning?.draft;
  if (!draft) return undefined;
  const file = path.join(log.folder, `plan-${draft.turn}.md`);
  if (!existsSync(file)) writePrivate(file, `${draft.text}\n`);
  return realPath(file);
}

/** Whether this real path is one of the conversation's plans, of any version. */
export function isPlanFile({ log }: Conversation, file: string): boolean {
  return /^plan-\d+\.md$/.test(path.basename(file)) && path.dirname(file) === realPath(log.folder);
}

/** With the user's edits, saved or not, and with secrets masked. */
async function planText({ workspace, redactor }: Host, conversation: Conversation): Promise<string | undefined> {
  const file = planFile(conversation);
  if (!file) return undefined;
  const { text } = await workspace.readText(file);
  await redactor.refresh();
  return redactor.redact(normalised(text)).text;
}

/** What a reply to the plan carries: the user's version, if they have edited it. */
export async function planEdits(host: Host, conversation: Conversation | undefined): Promise<ContentPart[]> {
  // During a turn the model has the edits already, and a message may be the answer to its question.
  const draft = conversation?.running === false && conversation.errands.planning?.draft;
  const text = draft && (await planText(host, conversation));
  if (!text || text === host.redactor.redact(normalised(draft.text)).text) return [];
  return [textPart(`The plan as I have edited it\n${text}`)];
}

/** Pins the plan. Planning ends with the message that carries the result. */
export async function goOn(host: Host, conversation: Conversation): Promise<ContentPart[]> {
  const text = await planText(host, conversation);
  if (text === undefined) throw new Error(t('There is no plan to go on with. /plan makes one.'));
  if (conversation.running) throw new Error(t('A turn is running. Wait for it to end, or stop it.'));
  if (!host.trusted()) throw new Error(t('Belay only reads until you trust this workspace.'));
  if (!text) throw new Error(t('The plan is empty. Write in it, or drop it.'));
  if (text.length > MAX_PLAN)
    throw new Error(t('A plan may have {0} characters, and this has {1}. Shorten it.', MAX_PLAN, text.length));
  conversation.log.append({ type: 'pinned', id: PIN, text: `The plan:\n${text}` }, { durable: true });
  const prompt = 'The pinned plan\nCarry it out. Where it differs from your draft, I have edited it.';
  return [{ ...textPart(prompt), errand: { kind: 'go' } }];
}

/** A running turn is stopped first, since it would otherwise go on with the right to write. */
export async function dropPlan(conversation: Conversation | undefined): Promise<void> {
  if (!conversation?.errands.planning) throw new Error(t('There is no plan to drop.'));
  await conversation.stopTurn();
  conversation.log.append({ type: 'plan_dropped' }, { durable: true });
  conversation.log.append({ type: 'notice', to: 'model', text: 'The user dropped the plan. Planning has ended.' });
}

function normalised(text: string): string {
  return text.replace(/\r\n?/g, '\n').trim();
}
