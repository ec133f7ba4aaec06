// The words of tool descriptions and of the queries that look for them.

const STOP_WORDS = new Set(
  (
    'a an the this that these those it its is are was be been of to in on at by for from with as into and or if ' +
    'i me my we our you your can could should would will do does did what which how there some any tool use using'
  ).split(' '),
);

/** Words that developers use for one another. A word may stand in several groups. */
const GROUPS = [
  'create make new add insert',
  'delete remove erase drop forget discard unlink destroy',
  'update edit modify change replace patch',
  'write save store persist record overwrite remember',
  'get fetch retrieve read show view display print see open load inspect dump',
  'list enumerate browse',
  'search find lookup look locate query grep',
  'run execute invoke trigger start launch',
  'stop cancel kill abort terminate',
  'send post publish submit',
  'move rename relocate',
  'copy duplicate clone',
  'switch checkout',
  'toggle enable disable',
  'compress zip gzip archive',
  'directory folder dir',
  'tree hierarchy recursive nested',
  'image picture photo screenshot png jpeg media',
  'issue ticket bug',
  'user person people member account',
  'message chat notification',
  'repository repo git',
  'history log',
  'diff difference compare',
  'info information metadata detail property',
  'size big large biggest largest smallest',
  'undo revert reset restore rollback',
  'job task operation process',
  'slow long lengthy',
  'ask request prompt question elicitation',
  'status state untracked dirty',
  'time date timestamp',
  'multiple several many batch',
  'relation relationship link connection edge',
  'entity node',
  'observation fact note',
  'sum add total plus',
  'environment env',
  'configuration config setting',
  'database db sql',
  'url link website web page',
  'permission permit access allowed',
].map((group) => group.split(' ').map(stem));

/** Shell commands and abbreviations that stand for several words. */
const SHORTHAND = new Map(
  Object.entries({
    ls: 'list directory',
    mkdir: 'create directory',
    rmdir: 'delete directory',
    cat: 'read file',
    rm: 'delete file',
    mv: 'move file',
    cp: 'copy file',
    pr: 'pull request',
    prs: 'pull request',
    mr: 'merge request',
  }),
);

/** Splits at punctuation and at humps. Text without spaces, such as Chinese, is split into pairs of characters. */
export function termsOf(text: string): string[] {
  const spaced = text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ').toLowerCase();
  const words = spaced.match(/[\u3040-\u30ff\u3400-\u9fff]+|(?:(?![\u3040-\u9fff])[\p{L}\p{N}])+/gu) ?? [];
  return words
    .flatMap((word) => SHORTHAND.get(word)?.split(' ') ?? word)
    .filter((word) => !STOP_WORDS.has(word))
    .flatMap((word) => (/^[\u3040-\u9fff]{2}/.test(word) ? pairs(word) : [stem(word)]));
}

export function synonymsOf(term: string): string[] {
  return GROUPS.filter((group) => group.includes(term)).flat();
}

/** Strips English inflections, so that `stages`, `staged` and `staging` meet. */
export function stem(word: string): string {
  if (word.length <= 3) return word;
  const singular = word.replace(/ies$/, 'y').replace(/(?<![su])s$/, '');
  const base = singular.replace(/ied$/, 'y').replace(/(?<=.{3})(ing|ed)$/, '');
  return base.replace(/(?<=..)([bgmnprt])\1$/, '$1').replace(/(?<=.{3})e$/, '');
}

function pairs(word: string): string[] {
  return Array.from({ length: word.length - 1 }, (_, index) => word.slice(index, index + 2));
}
