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

/** Compiled into the files of `@vscode/tree-sitter-wasm`, whose licence does not name them. All are under MIT. */
const PARSERS = {
  'tree-sitter': '2018 Max Brunsfeld',
  'tree-sitter-bash': '2017 Max Brunsfeld',
  'tree-sitter-c-sharp': '2014-2023 Max Brunsfeld, Damien Guard, Amaan Qureshi, and contributors',
  'tree-sitter-cpp': '2014 Max Brunsfeld',
  'tree-sitter-go': '2014 Max Brunsfeld',
  'tree-sitter-java': '2017 Ayman Nadeem',
  'tree-sitter-javascript': '2014 Max Brunsfeld',
  'tree-sitter-powershell': '2023 Airbus CERT',
  'tree-sitter-python': '2016 Max Brunsfeld',
  'tree-sitter-rust': '2017 Maxim Sokolov',
  'tree-sitter-typescript, with tree-sitter-tsx': '2017 Max Brunsfeld',
};

const RIPGREP = 'ripgrep (Unlicense OR MIT)\n\nThe program in bin/, from https://github.com/BurntSushi/ripgrep.';

const PDFIUM = `pdfium (BSD-3-Clause AND Apache-2.0)

wasm/pdfium.wasm, copyright The PDFium Authors, from https://pdfium.googlesource.com/pdfium, which has its licence and those
of its parts: FreeType, libjpeg-turbo, OpenJPEG, Little CMS, libpng, zlib, Anti-Grain Geometry, Abseil and ICU.
This software is based in part on the work of the FreeType Team and of the Independent JPEG Group.`;

export function writeNotices(file, metafiles) {
  const bundled = metafiles
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []);
  const notices = [
    ...[...new Set([...bundled, ...COPIED.map((name) => `node_modules/${name}`)])].map(noticeOf),
    ...Object.entries(PARSERS).map(([name, holder]) => `${name} (MIT)\n\n${mitLicence(holder)}`),
    RIPGREP,
    PDFIUM,
  ];
  fs.writeFileSync(
    file,
    ['Belay includes these packages.', ...new Set(notices.sort())].join(`\n\n${'-'.repeat(80)}\n\n`),
  );
}

function noticeOf(folder) {
  const { name, version, license, author } = JSON.parse(fs.readFileSync(path.join(folder, 'package.json')));
  const texts = fs
    .readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
    .map((file) => fs.readFileSync(path.join(folder, file), 'utf8').trim());
  if (!texts.length) {
    if (license !== 'MIT' || !author) throw new Error(`${name} has no licence file. Give its notice in notices.mjs.`);
    texts.push(mitLicence(author.name ?? author));
  }
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

/** The terms are those of Belay's own licence. */
function mitLicence(holder) {
  const own = fs.readFileSync('LICENSE', 'utf8');
  return `Copyright (c) ${holder}\n\n${own.slice(own.indexOf('Permission is')).trim()}`;
}
