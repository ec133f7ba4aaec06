import path from 'node:path';
import * as z from 'zod';
import { Mode } from '../protocol/decision';
import { stateFile, type StateFile } from './files';

/** What a reload brings back. `mode` and `draft` pass to the conversation once there is one. */
const PanelState = z.object({
  conversation: z.string().optional(),
  mode: Mode.optional(),
  profile: z.string().optional(),
  draft: z.string().optional(),
});
export type PanelState = z.infer<typeof PanelState>;

/** `folder` is the workspace's home. */
export function panelState(folder: string): StateFile<PanelState> {
  return stateFile(path.join(folder, 'panel.json'), 1, PanelState);
}
