import * as vscode from 'vscode';
import { messageOf } from '../../common/errors';
import type { FromView, ToView } from '../../protocol/panel';
import { loadPage } from '../page';

export const VIEW_ID = 'belay.chat';

/** The webview itself. It holds no state, and may come and go at any moment. */
export class PanelView implements vscode.WebviewViewProvider {
  /** Set by whatever the panel shows at present. */
  receive: (message: FromView) => unknown = () => undefined;
  private view?: vscode.WebviewView;
  private waiting = 0;

  constructor(private readonly extension: vscode.Uri) {}

  get visible(): boolean {
    return this.view?.visible ?? false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.onDidDispose(() => {
      if (this.view === view) this.view = undefined;
    });
    // This file loads in every window, and the schemas only in those that show the panel.
    const schemas = import('../../protocol/panel');
    view.webview.onDidReceiveMessage((raw: unknown) =>
      reportErrors(async () => {
        const message = (await schemas).FromView.safeParse(raw).data;
        if (message) await this.receive(message);
      }),
    );
    loadPage(view.webview, this.extension, 'panel', 'Belay');
    this.drawBadge();
  }

  /** Dropped while the view is hidden: it asks for everything when it is shown again. */
  post(message: ToView): void {
    if (this.view?.visible) void this.view.webview.postMessage(message);
  }

  setWaiting(count: number): void {
    if (count === this.waiting) return;
    this.waiting = count;
    this.drawBadge();
  }

  private drawBadge(): void {
    // A badge of zero is hidden; setting `undefined` leaves the old one in some versions of VS Code.
    if (this.view)
      this.view.badge = { value: this.waiting, tooltip: this.waiting ? vscode.l10n.t('Belay is waiting for you') : '' };
  }
}

/** Shows the user what `action` throws, after passing the message through `clean`. */
export async function reportErrors(action: () => unknown, clean = (text: string): string => text): Promise<void> {
  try {
    await action();
  } catch (error) {
    void vscode.window.showErrorMessage(withoutLinks(clean(messageOf(error))));
  }
}

/** A notification draws `[text](command:…)` as a link, and its text may come from a model. */
export function withoutLinks(text: string): string {
  return text.replaceAll('](', '] (');
}
