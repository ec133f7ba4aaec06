// One file of a review on screen: its two sides, and a bar of buttons under each open hunk.
import path from 'node:path';
import * as vscode from 'vscode';
import { openHunks, type Draft, type FileChange } from '../../edits/draft';
import type { Hunk } from '../../edits/hunks';
import { SCHEME, type Side, type Sides } from './sides';
import { reviewTabs } from './tabs';

/** `accept`: a proposal, with Accept and Reject. `keep`: changes that have been made, with Keep and Undo. */
export type Wording = 'accept' | 'keep';

export interface Surface {
  sides: Sides;
  comments: vscode.CommentController;
}

/** What one bar decides: a hunk, or without one the whole file. `first` and `last` are lines on the right. */
export interface Stop {
  hunk?: Hunk;
  first: number;
  last: number;
}

export class FileDiff {
  stops: Stop[] = [];
  private bars: vscode.CommentThread[] = [];
  private readonly left: Side;
  private readonly right: Side;

  constructor(
    private readonly surface: Surface,
    private readonly review: { id: string; wording: Wording; onEdit: () => void },
    readonly file: FileChange,
    public draft: Draft,
  ) {
    const uri = (at: string, side: string): vscode.Uri =>
      vscode.Uri.file(at).with({ scheme: SCHEME, query: `${review.id}/${side}` });
    const onEdit = (right: string): void => {
      // Typing in a file that was decided opens it again.
      this.draft = { ...this.draft, right, verdict: undefined };
      this.drawBars();
      review.onEdit();
    };
    const editable = review.wording === 'accept' && file.after !== undefined;
    this.left = surface.sides.add(uri(file.from ?? file.path, 'before'), draft.left);
    this.right = surface.sides.add(uri(file.path, 'after'), draft.right, editable ? onEdit : undefined);
    this.drawBars();
  }

  get uri(): vscode.Uri {
    return this.right.uri;
  }

  owns(uri: vscode.Uri): boolean {
    return [this.left, this.right].some((side) => side.uri.toString() === uri.toString());
  }

  stopOf(bar: unknown): Stop | undefined {
    return this.stops[this.bars.findIndex((candidate) => candidate === bar)];
  }

  editor(): vscode.TextEditor | undefined {
    return vscode.window.visibleTextEditors.find(({ document }) => document.uri.toString() === this.uri.toString());
  }

  /** The bar of the `decided` stop is not reused, so that a second click on it cannot decide another hunk. */
  async update(draft: Draft, decided?: Stop): Promise<void> {
    const index = decided ? this.stops.indexOf(decided) : -1;
    if (index >= 0) this.bars.splice(index, 1)[0]?.dispose();
    const moved = draft.right !== this.draft.right;
    this.draft = draft;
    if (moved) this.stops = [];
    await Promise.all([this.left.set(draft.left), this.right.set(draft.right)]);
    this.drawBars();
  }

  async show(title: string, options: vscode.TextDocumentShowOptions, stop = this.stops[0]): Promise<void> {
    const [tab] = reviewTabs((uri) => this.owns(uri));
    const selection = stop && new vscode.Range(stop.first, 0, stop.first, 0);
    const viewColumn = tab?.group.viewColumn ?? options.viewColumn;
    const shown = { preview: false, ...options, viewColumn, selection };
    await vscode.commands.executeCommand('vscode.diff', this.left.uri, this.right.uri, title, shown);
    if (stop) this.reveal(stop);
  }

  reveal({ first, last }: Stop): void {
    const editor = this.editor();
    if (!editor) return;
    editor.selection = new vscode.Selection(first, 0, first, 0);
    // With room for the removed lines above and the bar below. A long hunk is read from its top.
    const range = new vscode.Range(Math.max(0, first - 2), 0, Math.min(last + 2, first + 15), 0);
    editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  dispose(): void {
    for (const part of [...this.bars, this.left, this.right]) part.dispose();
  }

  private drawBars(): void {
    const hunks = openHunks(this.file, this.draft);
    const lines = this.draft.right.split('\n').length;
    const stops = hunks.map((hunk) => ({
      hunk,
      first: Math.min(hunk.newStart, lines - 1),
      last: Math.max(0, hunk.newStart + hunk.lines.length - 1),
    }));
    this.stops = stops.length || this.draft.verdict ? stops : [{ first: 0, last: 0 }];
    for (const bar of this.bars.splice(this.stops.length)) bar.dispose();
    this.stops.forEach((stop, index) => {
      const range = new vscode.Range(stop.last, 0, stop.last, 0);
      const bar = (this.bars[index] ??= this.surface.comments.createCommentThread(this.uri, range, []));
      bar.range = range;
      bar.canReply = false;
      bar.contextValue = this.review.wording;
      bar.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
      bar.label = stop.hunk ? `Change ${index + 1} of ${stops.length}` : this.wholeLabel();
    });
  }

  private wholeLabel(): string {
    const { before, after, from } = this.file;
    if (before === undefined) return 'New file';
    if (after === undefined) return 'Deleted file';
    return from ? `Renamed from ${path.basename(from)}` : 'No changes left';
  }
}
