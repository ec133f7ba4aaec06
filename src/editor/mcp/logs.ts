import * as vscode from 'vscode';
import type { Server } from '../../mcp/server';
import type { McpServers } from '../../mcp/servers';

const LOG_SCHEME = 'belay-mcp-log';
const LOG_REFRESH_MS = 1000;

/** Each server's log as a read-only document, which follows it while it is on screen. */
export function serverLogs(mcp: McpServers): { show(server: Server): Thenable<unknown>; dispose(): void } {
  const changed = new vscode.EventEmitter<vscode.Uri>();
  const provider = vscode.workspace.registerTextDocumentContentProvider(LOG_SCHEME, {
    onDidChange: changed.event,
    provideTextDocumentContent: ({ query }) =>
      mcp
        .list()
        .find(({ config }) => config.name === query)
        ?.log.text() ?? vscode.l10n.t('This server is no longer configured.'),
  });
  const timer = setInterval(() => {
    for (const { document } of vscode.window.visibleTextEditors) {
      if (document.uri.scheme === LOG_SCHEME) changed.fire(document.uri);
    }
  }, LOG_REFRESH_MS);
  return {
    show: ({ config: { name } }) =>
      vscode.window.showTextDocument(vscode.Uri.from({ scheme: LOG_SCHEME, path: `/MCP ${name}.log`, query: name })),
    dispose() {
      clearInterval(timer);
      provider.dispose();
      changed.dispose();
    },
  };
}
