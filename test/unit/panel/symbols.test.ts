import assert from 'node:assert/strict';
import { languageOf } from '../../../src/syntax/languages';
import { locateSymbol } from '../../../src/syntax/symbols';
import { ASSETS } from '../../support/folders';

const SCRIPT =
  'class A {\n  total() {\n  }\n}\nclass B {\n  total() {}\n}\nconst total = () => {\n};\nexport { total };\n';

describe('the lines that a symbol mention attaches', () => {
  for (const [file, text, symbol, from, to] of [
    ['a.ts', SCRIPT, 'total', 8, 9],
    ['a.ts', SCRIPT, 'B.total', 6, 6],
    ['a.ts', SCRIPT.replaceAll('\n', '\r\n'), 'A', 1, 4],
    ['a.py', 'class Cart:\n    def _sum(self):\n        return 1\n\nx = 1\n', 'Cart._sum', 2, 3],
    ['a.go', 'package a\nfunc (a A) Sum() {}\nfunc (b *B) Sum() {\n}\n', 'B.Sum', 3, 4],
    ['a.rs', 'fn sum() {}\nimpl Cart {\n  fn sum() {\n  }\n}\n', 'Cart.sum', 3, 4],
    ['a.ts', SCRIPT, 'C.total'],
  ]) {
    it(`are ${from ? `${from}-${to}` : 'none'} for ${file}#${symbol}`, async () => {
      assert.deepEqual(await locateSymbol(ASSETS, languageOf(file), text, symbol), from && { from, to });
    });
  }
});
