// What the user is asked about a server: consent, inputs and sign-in.
import * as vscode from 'vscode';
import { describePlan } from '../../mcp/config/plan';
import { printable } from '../../mcp/printable';
import type { Server } from '../../mcp/server';
import type { McpServers } from '../../mcp/servers';

/** Shows all that the server gets. */
export async function review(mcp: McpServers, server: Server): Promise<void> {
  const { plan } = server;
  if (!plan) throw new Error(server.detail);
  const message = `Start the MCP server "${printable(server.config.name)}"?`;
  const detail = `${server.detail}\n\n${describePlan(plan, server.rules)}`;
  const choice = await vscode.window.showWarningMessage(message, { modal: true, detail }, 'Start', 'Switch Off');
  if (choice === 'Switch Off') mcp.switchServer(server, false);
  if (choice === 'Start') mcp.allow(server, plan.fingerprint);
}

/** Asks for the missing inputs, or for all of them when none is missing. */
export async function enterInputs(secrets: vscode.SecretStorage, server: Server): Promise<void> {
  for (const { id, key, description, password, options, default: value } of server.plan?.inputs ?? []) {
    if (server.state === 'needs-input' && (await secrets.get(key)) !== undefined) continue;
    const title = printable(`MCP server "${server.config.name}": ${id}`);
    const prompt = withoutLinks(description ?? id);
    const entered = await (options
      ? vscode.window.showQuickPick(options, { title, placeHolder: prompt, ignoreFocusOut: true })
      : vscode.window.showInputBox({ title, prompt, password, value, ignoreFocusOut: true }));
    if (entered === undefined) return;
    await secrets.store(key, entered);
  }
  void server.restart();
}

export async function signIn(server: Server): Promise<void> {
  const title = withoutLinks(`Signing in to "${server.config.name}"`);
  const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
  await vscode.window.withProgress(options, async (_, token) => {
    const cancel = new AbortController();
    token.onCancellationRequested(() => cancel.abort());
    await server.signIn(cancel.signal).catch((error: unknown) => {
      if (!cancel.signal.aborted) throw error;
    });
  });
}

/** Notifications and prompts turn `[text](command:…)` into a link, and these texts come from a repository or a server. */
export function withoutLinks(text: string): string {
  return printable(text).replaceAll('](', '] (');
}
