import * as vscode from 'vscode';
import type { Server } from '../../mcp/server';
import type { McpServers } from '../../mcp/servers';
import { messageOf } from '../../protocol/errors';
import { auditTabs } from '../audit/panel';
import type { Editor } from '../editor';
import { markProblems } from '../problem-marks';
import { addServer } from './add';
import { pickProfile } from './profile';
import { consentTexts, enterInputs, review, signIn, withoutLinks } from './prompts';
import { openPlace, serversTree, type Row } from './view';

const LOG_SCHEME = 'belay-mcp-log';
const REDRAW_MS = 150;
const LOG_REFRESH_MS = 1000;

export function activateMcp(editor: Editor): void {
  const { extension, host } = editor;
  const { mcp } = host;
  for (const source of mcp.sources) editor.addComposerSource(source);
  editor.onAction('pickProfile', () => pickProfile(editor));
  const showAudit = auditTabs(editor);
  editor.onAction('showAudit', ({ conversation }) => showAudit(conversation));

  const treeDataProvider = serversTree(mcp);
  const view = vscode.window.createTreeView('belay.mcp', { treeDataProvider, manageCheckboxStateManually: true });
  const diagnostics = vscode.languages.createDiagnosticCollection('belay-mcp');
  const announce = announcer(mcp);
  let redraw: NodeJS.Timeout | undefined;
  const unsubscribe = mcp.onChange(() => {
    redraw ??= setTimeout(() => {
      redraw = undefined;
      treeDataProvider.redraw();
      markProblems(mcp.problems(), diagnostics);
      announce();
    }, REDRAW_MS);
  });
  view.onDidChangeCheckboxState(({ items }) =>
    reporting(() => {
      for (const [row, state] of items) flip(mcp, row, state === vscode.TreeItemCheckboxState.Checked);
    }),
  );

  const logs = serverLogs(mcp);
  const consents = consentTexts();
  const command = (id: string, run: (row?: Row) => unknown): vscode.Disposable =>
    vscode.commands.registerCommand(`belay.${id}`, (row?: Row) => reporting(() => run(row)));
  const onServer = (
    id: string,
    run: (server: Server) => unknown,
    fits?: (server: Server) => unknown,
  ): vscode.Disposable =>
    command(`mcp.${id}`, async (row) => {
      const server = row && 'server' in row ? row.server : await pickServer(mcp, fits);
      if (server) await run(server);
    });
  const isRemote = (server: Server): boolean => server.config.entry.transport !== 'stdio';

  extension.subscriptions.push(
    view,
    treeDataProvider,
    diagnostics,
    logs,
    consents,
    new vscode.Disposable(() => {
      unsubscribe();
      clearTimeout(redraw);
    }),
    command('showAudit', () => showAudit()),
    command('pickProfile', () => pickProfile(editor)),
    command('mcp.add', () => addServer(mcp)),
    onServer('restart', (server) => void server.restart()),
    onServer('showLog', (server) => logs.show(server)),
    onServer('edit', ({ config }) => {
      const open = openPlace(config.place);
      return vscode.commands.executeCommand(open.command, ...(open.arguments as unknown[]));
    }),
    onServer(
      'review',
      (server) => review(mcp, server, (text) => consents.show(server, text)),
      ({ state }) => state === 'needs-consent',
    ),
    onServer(
      'enterInputs',
      (server) => enterInputs(extension.secrets, server),
      ({ plan }) => plan?.inputs.length,
    ),
    onServer('signIn', signIn, isRemote),
    onServer('signOut', (server) => server.signOut(), isRemote),
  );
  mcp.list();
}

async function reporting(action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    void vscode.window.showErrorMessage(withoutLinks(messageOf(error)));
  }
}

function flip(mcp: McpServers, row: Row, on: boolean): void {
  if (row.kind === 'server') mcp.switchServer(row.server, on);
  const tool = row.kind === 'tool' && mcp.tools().find(({ id }) => id === row.tool.id);
  if (tool) mcp.switchTool(tool, on);
}

async function pickServer(
  mcp: McpServers,
  fits: (server: Server) => unknown = () => true,
): Promise<Server | undefined> {
  const servers = mcp.list().filter(fits);
  if (!servers.length)
    void vscode.window.showInformationMessage(vscode.l10n.t('There is no MCP server that this applies to.'));
  if (servers.length <= 1) return servers[0];
  const items = servers.map((server) => ({ label: server.config.name, description: server.state, server }));
  return (await vscode.window.showQuickPick(items, { placeHolder: vscode.l10n.t('Which MCP server?') }))?.server;
}

/** Tells the user once of each thing that a server waits for. No dialog opens until they choose so. */
function announcer(mcp: McpServers): () => void {
  const told = new Set<string>();
  const needs: [
    waits: (server: Server) => boolean,
    need: (names: string, one: boolean) => string,
    button: string,
    command: string,
  ][] = [
    [
      ({ state }) => state === 'needs-consent',
      (names, one) =>
        one
          ? vscode.l10n.t('The MCP server {0} needs your consent to start.', names)
          : vscode.l10n.t('The MCP servers {0} need your consent to start.', names),
      vscode.l10n.t('Review'),
      'review',
    ],
    [
      ({ state }) => state === 'needs-input',
      (names, one) =>
        one
          ? vscode.l10n.t('The MCP server {0} needs an input.', names)
          : vscode.l10n.t('The MCP servers {0} need an input.', names),
      vscode.l10n.t('Enter Inputs'),
      'enterInputs',
    ],
    [
      ({ challenge }) => challenge !== undefined,
      (names, one) =>
        one
          ? vscode.l10n.t('The MCP server {0} needs a sign-in.', names)
          : vscode.l10n.t('The MCP servers {0} need a sign-in.', names),
      vscode.l10n.t('Sign In'),
      'signIn',
    ],
  ];
  return () => {
    for (const [waits, need, button, command] of needs) {
      const keyOf = ({ config, plan, challenge }: Server): string =>
        JSON.stringify([command, config.name, plan?.fingerprint, challenge?.scope]);
      const servers = mcp.list().filter((server) => waits(server) && !told.has(keyOf(server)));
      if (!servers.length) continue;
      for (const server of servers) told.add(keyOf(server));
      const names = servers.map(({ config }) => `"${config.name}"`).join(', ');
      const text = need(names, servers.length === 1);
      void vscode.window.showInformationMessage(withoutLinks(text), button).then(async (choice) => {
        for (const server of choice ? servers : []) {
          if (waits(server)) await vscode.commands.executeCommand(`belay.mcp.${command}`, { kind: 'server', server });
        }
      });
    }
  };
}

/** Each server's log as a read-only document, which follows it while it is on screen. */
function serverLogs(mcp: McpServers): { show(server: Server): Thenable<unknown>; dispose(): void } {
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
