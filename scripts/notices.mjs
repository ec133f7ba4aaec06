// The licences of the packages that ship inside `dist`.
import fs from 'node:fs';
import path from 'node:path';

/** Their files are copied or converted, not bundled. */
const COPIED = [
  '@vscode/codicons',
  '@vscode/tree-sitter-wasm',
  `@vscode/ripgrep-${process.platform}-${process.arch}`,
  'gpt-tokenizer',
];

export function writeNotices(file, metafiles) {
  const bundled = metafiles
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []);
  const notices = [...new Set([...bundled, ...COPIED.map((name) => `node_modules/${name}`)])].map(noticeOf);
  fs.writeFileSync(
    file,
    ['Belay includes these packages.', ...new Set(notices.sort())].join(`\n\n${'-'.repeat(80)}\n\n`),
  );
}

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(fs.readFileSync(path.join(folder, 'package.json')));
  const texts = fs.readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  return [
    `${name} ${version} (${license})`,
    ...texts.map((file) => fs.readFileSync(path.join(folder, file), 'utf8').trim()),
  ].join('\n\n');
}
