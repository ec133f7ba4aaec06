import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';

const EDITOR = path.join(import.meta.dirname, '../../../src/editor');

/** Whether the text is fixed in the source, apart from what has been through `withoutLinks`. */
function isSafe(text: ts.Expression): boolean {
  if (ts.isConditionalExpression(text)) return isSafe(text.whenTrue) && isSafe(text.whenFalse);
  if (!ts.isCallExpression(text)) return ts.isStringLiteralLike(text);
  const callee = text.expression.getText();
  return callee === 'withoutLinks' || (callee === 'vscode.l10n.t' && text.arguments.every(isSafe));
}

/** The messages of a source that are not modal. A modal dialog draws no links. */
function notificationsIn(node: ts.Node): ts.Expression[] {
  const found: ts.Expression[] = [];
  if (ts.isCallExpression(node) && /\.show(Information|Warning|Error)Message$/.test(node.expression.getText())) {
    const [text, options] = node.arguments;
    if (text && !/^\{\s*modal: true\b/.test(options?.getText() ?? '')) found.push(text);
  }
  node.forEachChild((child) => void found.push(...notificationsIn(child)));
  return found;
}

describe('notifications', () => {
  it('draw no link from a file name or an error, which a model or a server may have chosen', () => {
    const texts = fs
      .readdirSync(EDITOR, { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.ts'))
      .flatMap((name) => {
        const source = fs.readFileSync(path.join(EDITOR, name), 'utf8');
        return /Message\(/.test(source)
          ? notificationsIn(ts.createSourceFile(name, source, ts.ScriptTarget.Latest, true))
          : [];
      });
    assert.ok(texts.some(isSafe));
    assert.deepEqual(
      texts.filter((text) => !isSafe(text)).map((text) => `${text.getSourceFile().fileName}: ${text.getText()}`),
      [],
    );
  });
});
