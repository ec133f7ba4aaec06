// VS Code's TypeScript extension has two servers. While a project loads, the one that knows only single files
// answers, with no sign of it, so a rename would miss every other file.
import * as vscode from 'vscode';
import * as z from 'zod';
import type { Diagnostic } from '../../protocol/language';
import type { Visit } from './visit';

const EXTENSION = 'vscode.typescript-language-features';
const REQUEST = 'typescript.tsserverRequest';
const LANGUAGES = /^(java|type)script(react)?$/;
/** A server that has not taken a file after this many tries never will: another has replaced it, or it has crashed. */
const TRIES = 40;

const Routed = z.object({ _serverType: z.string() });
const Checked = z.object({
  body: z.array(
    z.object({
      start: z.object({ line: z.number(), offset: z.number() }),
      text: z.string(),
      code: z.number(),
      category: z.string(),
    }),
  ),
});

let unavailable = false;

/** Resolves once answers about this document come from its whole project. Other languages pass at once. */
export async function projectLoaded(visit: Visit, document: vscode.TextDocument, at?: vscode.Position): Promise<void> {
  if (!(await check(visit, document, 'semanticDiagnosticsSync'))) return;
  const place = { line: (at?.line ?? 0) + 1, offset: (at?.character ?? 0) + 1 };
  for (;;) {
    const routed =
      Routed.safeParse(await request('quickinfo', document, place)).data ??
      Routed.safeParse(await request('completionInfo', document, place)).data;
    if (routed?._serverType !== 'syntax') return;
    // Without a tsconfig.json, the extension learns that loading is over only from checking a file that has a tab.
    await visit.show(document);
    await visit.pause();
  }
}

/** TypeScript's own verdict on the file's current text, which the editor's list may trail. */
export async function typeScriptDiagnostics(
  visit: Visit,
  document: vscode.TextDocument,
  path: string,
): Promise<Diagnostic[] | undefined> {
  const semantic = await check(visit, document, 'semanticDiagnosticsSync');
  const syntactic = semantic && (await check(visit, document, 'syntacticDiagnosticsSync'));
  if (!semantic || !syntactic) return undefined;
  return [...syntactic, ...semantic].flatMap(({ start, text, code, category }) =>
    category === 'error' || category === 'warning'
      ? {
          path,
          line: start.line - 1,
          column: start.offset - 1,
          severity: category,
          message: text,
          source: `ts(${code})`,
        }
      : [],
  );
}

async function check(
  visit: Visit,
  document: vscode.TextDocument,
  command: string,
): Promise<z.infer<typeof Checked>['body'] | undefined> {
  const extension = LANGUAGES.test(document.languageId) ? vscode.extensions.getExtension(EXTENSION) : undefined;
  if (!extension) return undefined;
  await extension.activate();
  for (let tries = unavailable ? TRIES : 1; ; tries++) {
    const body = Checked.safeParse(await request(command, document)).data?.body;
    unavailable = !body && tries === TRIES;
    if (body || unavailable) return body;
    await visit.pause();
  }
}

/** It fails until the server has been given the file. */
function request(command: string, { uri }: vscode.TextDocument, args = {}): Thenable<unknown> {
  return vscode.commands.executeCommand(REQUEST, command, { file: uri, ...args }).then(undefined, () => undefined);
}
