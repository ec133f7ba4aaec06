import assert from 'node:assert/strict';
import { renderMarkdown } from '../../../src/webview/panel/markdown';

describe("the model's Markdown", () => {
  it('makes no script, image or link other than a web link', () => {
    const hostile = [
      '<script>alert(1)</script> <img src=x onerror=alert(1)>',
      '![x](https://example.invalid/a.png) ![y][r]\n\n[r]: https://example.invalid/b.png',
      '[a](command:workbench.action.quit) [b](COMMAND:x) [c](javascript:alert(1)) <command:x> [d](vscode://x) [e](&#99;ommand:x)',
      '[f](file:///etc/hosts) [g](data:text/html,x) [h](//example.invalid)',
      '```"><img src=x>\n<img src=x>\n```\n```html\n<img src=x>\n```',
    ];
    for (const text of hostile) assert.doesNotMatch(renderMarkdown(text), /<(script|img|a)\b/, text);
    assert.match(renderMarkdown('[docs](https://example.invalid/a)'), /<a href="https:\/\/example\.invalid\/a"/);
  });

  it('links a path with its line, and no other code', () => {
    assert.match(renderMarkdown('`src/a.ts:12`'), /data-path="src\/a.ts" data-line="12"/);
    assert.match(renderMarkdown('`a.ts:3-9`'), /data-path="a.ts" data-line="3"/);
    for (const code of ['`console.log`', '`a / b`', '`https://example.invalid/a.js`'])
      assert.doesNotMatch(renderMarkdown(code), /<button/);
  });

  it('bolds Chinese text that ends in punctuation', () => {
    assert.match(renderMarkdown('**重要：**内容'), /<strong>重要：<\/strong>内容/);
  });
});
