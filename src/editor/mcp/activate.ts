import type { Editor } from '../editor';

export function activateMcp(editor: Editor): void {
  for (const source of editor.host.mcp.sources) editor.addComposerSource(source);
}
