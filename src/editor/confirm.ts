import * as vscode from 'vscode';

/** Asks in a modal dialog, whose buttons are `verb` and Cancel. */
export async function confirm(question: string, verb: string, detail?: string): Promise<boolean> {
  return (await vscode.window.showWarningMessage(question, { modal: true, detail }, verb)) !== undefined;
}
