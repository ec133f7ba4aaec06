// `/plan`, `/go`, `/drop`, `/review` and `/init`. Their prompts are the user's request, so they may instruct.
// The first line of a prompt is its label in the panel.
import path from 'node:path';
import { t } from '@vscode/l10n';
import { textPart } from '../../common/messages';
import { byName } from '../../customization/names';
import type { Host } from '../../host/host';
import { Mode } from '../../protocol/decision';
import type { ContentPart } from '../../protocol/messages';
import { leadName } from '../agents';
import type { Conversation } from '../conversation';
import type { SlashCommand, SlashFront } from '../slash-types';
import { dropPlan, goOn, PLAN_PROMPT } from './plan';

const INIT_PROMPT =
  'Draft AGENTS.md\nLook through this project, and write the instructions that a coding agent needs here: how to build, test (one test too) and lint, the layout, and conventions that the code does not make obvious. Keep it under 60 lines, with only what you have seen in the files. Change no other file.';

export function errandCommands(host: Host): SlashCommand[] {
  return [
    {
      name: 'plan',
      detail: t('Investigate, and write a plan'),
      async expand(task, front) {
        refuseWhileRunning(front);
        if (!task && !front.shown()?.log.events.some(({ type }) => type === 'user_message'))
          throw new Error(t('Say what to plan, as in: /plan add a dark theme'));
        return Promise.resolve([{ ...textPart(PLAN_PROMPT), errand: { kind: 'plan' } }]);
      },
    },
    {
      name: 'go',
      detail: t('Carry out the plan'),
      async expand(rest, front) {
        const conversation = front.shown();
        if (!conversation) throw new Error(t('There is no plan to go on with. /plan makes one.'));
        const mode = rest ? modeNamed(rest) : conversation.mode;
        if (mode === 'read-only' && host.trusted())
          throw new Error(t('A plan cannot be carried out in read-only mode. Name another, as in: /go review'));
        await refuseUnderReader(host, conversation);
        const parts = await goOn(host, conversation);
        front.setMode(mode);
        return parts;
      },
    },
    { name: 'drop', detail: t('Drop the plan'), act: (_, front) => dropPlan(front.shown()) },
    {
      name: 'review',
      detail: t('Review changes, or a branch'),
      async expand(rest, front) {
        refuseWhileRunning(front);
        const parts = await (await import('./review')).reviewParts(host, rest, front);
        // Reading a large diff takes long enough for another message to be sent.
        refuseWhileRunning(front);
        return parts;
      },
    },
    { name: 'init', detail: t('Draft an AGENTS.md for this project'), expand: (_, front) => initParts(host, front) },
  ];
}

export function modeNamed(name: string): Mode {
  const mode = Mode.safeParse(name.toLowerCase()).data;
  if (!mode) throw new Error(t('There is no mode "{0}". The modes are {1}.', name, Mode.options.join(', ')));
  return mode;
}

/** An errand changes what the model may do, which must not happen between two calls of other work. */
function refuseWhileRunning(front: SlashFront): void {
  if (front.shown()?.running) throw new Error(t('A turn is running. Wait for it to end, or stop it.'));
}

/** An agent that only reads holds the conversation in read-only mode, whichever mode the user picks. */
async function refuseUnderReader({ customizations }: Host, { log }: Conversation): Promise<void> {
  const name = leadName(log);
  if (name !== undefined && byName(await customizations.agents(), name)?.readOnly)
    throw new Error(t('The agent {0} leads this conversation, and only reads. Send /agent:none first.', name));
}

async function initParts(host: Host, front: SlashFront): Promise<ContentPart[]> {
  refuseWhileRunning(front);
  if (!host.trusted()) throw new Error(t('Belay only reads until you trust this workspace.'));
  const { errands, files, mode } = front.conversation();
  if (errands.planning) throw new Error(t('Belay only reads while it plans. Go on with the plan or drop it first.'));
  if (mode === 'read-only')
    throw new Error(t('/init writes AGENTS.md, which read-only mode forbids. Choose another mode.'));
  await refuseUnderReader(host, front.conversation());
  if (front.unattended && !files.staging())
    throw new Error(t('/init shows you its draft, and there is no terminal to ask on. Use --mode staged.'));
  const has = async (name: string): Promise<boolean> =>
    (await files.project.kind(path.join(host.roots[0].path, name))) !== undefined;
  const [agents, claude] = await Promise.all([has('AGENTS.md'), has('CLAUDE.md')]);
  const lines = [
    INIT_PROMPT,
    agents && 'AGENTS.md exists. Read it, keep what still holds, and edit only what is wrong or missing.',
    claude && 'CLAUDE.md exists. Read it, and carry over what still holds: many tools read only AGENTS.md.',
  ];
  return [{ ...textPart(lines.filter(Boolean).join('\n')), errand: { kind: 'init' } }];
}
