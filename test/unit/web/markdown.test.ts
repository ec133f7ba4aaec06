import assert from 'node:assert/strict';
import { htmlToMarkdown } from '../../../src/tools/web/markdown';

const convert = (html, fragment = '') => htmlToMarkdown(html, new URL(`https://docs.test/a/b.html${fragment}`));

describe('a page as Markdown', () => {
  for (const [what, html, markdown] of [
    [
      'keeps code to the letter, with its language',
      '<div class="highlight-python"><pre><span class="linenos">1</span>if a &lt; b:\n    <b>x</b> = "```"<button>Copy</button></pre></div>',
      '````python\nif a < b:\n    x = "```"\n````',
    ],
    ['keeps lines of code that are elements', '<pre><code><div>a</div><div>b</div></code></pre>', '```\na\nb\n```'],
    [
      'keeps a table and its caption',
      '<table><caption>Sizes</caption><tr><th>a<th>b<tr><td>x|y<td><code>p|q</code><br>z</table>',
      'Sizes\n\n| a | b |\n| - | - |\n| x\\|y | `p\\|q` z |',
    ],
    [
      'takes code out of a table that only lays it out',
      '<table><tr><td class="linenos"><pre>1\n2</pre><td><pre>a\nb</pre></table>',
      '```\na\nb\n```',
    ],
    [
      'makes links absolute',
      '<a href="../c?x=1&amp;y=2">c</a> <img alt="plot" src="//cdn.test/p.png"> <a href="#d">d</a>',
      '[c](https://docs.test/c?x=1&y=2) ![plot](https://cdn.test/p.png) [d](https://docs.test/a/b.html#d)',
    ],
    ['keeps apart two versions of an example', '<pre><code>a</code><code>b</code></pre>', '```\na\nb\n```'],
    [
      'keeps the blocks in a cell on its line',
      '<table><tr><th>a<tr><td><p>One.</p><p>Two:</p><ul><li>x<li>y</ul></table>',
      '| a |\n| - |\n| One. Two: x y |',
    ],
    [
      'keeps a heading in a summary',
      '<details><summary>1.0<h4>f()</h4></summary>Does.</details>',
      '1.0\n\n#### f()\n\nDoes.',
    ],
    ['honours a base', '<base href="/v2/"><a href="c">c</a>', '[c](https://docs.test/v2/c)'],
    [
      'keeps only the text of a link that leads nowhere',
      '<a href="javascript:go()">a</a> <a href="http://[">b</a> <a name="c">c</a> <img alt="d" src="data:image/png;base64,AAAA">',
      'a b c d',
    ],
    [
      'drops what no reader sees',
      '<h2>Use<a href="#use">¶</a></h2><script>a</script><style>b</style><!-- c --><svg><text>d</text></svg>',
      '## Use',
    ],
    ['escapes nothing in prose', '<p>max_size * a[0] &lt;T&gt; C:\\_a</p>', 'max_size * a[0] <T> C:\\_a'],
    ['keeps a formula', '<p><math><semantics><mi>x</mi><annotation>x^2</annotation></semantics></math></p>', '$x^2$'],
  ]) {
    it(what, () => assert.equal(convert(html).text, markdown));
  }

  it('puts the main content before what stands around it', () => {
    for (const html of ['<div>Menu</div><main><p>Body</p></main>', '<nav>Menu</nav><p>Body</p>']) {
      const { text, surroundingsLine } = convert(html);
      assert.deepEqual([text, surroundingsLine], ['Body\n\nMenu', 2]);
    }
  });

  it('finds the line that a fragment points to, and changes no text for it', () => {
    const html =
      '<p>Start</p><h2>One<a id="é" href="#é">#</a></h2><section id="two"> <h2>Two</h2></section><a name="end"></a><ul><li>End</ul>';
    const found = ['#é', '#two', '#end', '#none'].map((fragment) => convert(html, fragment));
    assert.deepEqual(
      found.map(({ text, anchorLine }) => [text, text.split('\n')[anchorLine]]),
      ['## One', '## Two', '- End', undefined].map((line) => [convert(html).text, line]),
    );
  });
});
