import * as vscode from 'vscode';
import type { McpAccess } from '../../mcp/access';

export function editorMcpAccess({ secrets }: vscode.ExtensionContext): McpAccess {
  return {
    consent: 'ask',
    input: async (_input, key) => secrets.get(key),
    remedy: (missing) => `Choose ${missing === 'sign-in' ? 'Sign In' : 'Enter Inputs'} in the MCP Servers view.`,
    secrets,
    async account(provider, scopes, interactive) {
      const options = interactive ? { createIfNone: true } : { silent: true };
      return (await vscode.authentication.getSession(provider, scopes, options))?.accessToken;
    },
    browser: {
      reach: async (url) => (await vscode.env.asExternalUri(vscode.Uri.parse(url))).toString(true),
      async open(url) {
        // A Uri would decode the escapes in the query, and so change the request. The API takes a string as it is.
        const opened = await vscode.env.openExternal(url as unknown as vscode.Uri);
        if (!opened) throw new Error('The sign-in page was not opened.');
      },
    },
  };
}
