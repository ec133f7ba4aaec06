// Which changes to a repository's configuration are harmless. Git itself parses the files.
import { readGit } from '../../workspace/git';

const PARSE_MS = 10_000;

/** No value of these makes git run a program, read another file or talk to another host. */
const HARMLESS = [
  /^user\.(name|email|useconfigonly)$/,
  /^core\.(repositoryformatversion|filemode|logallrefupdates|ignorecase|precomposeunicode|symlinks)$/,
  /^core\.(autocrlf|eol|safecrlf|quotepath|longpaths|whitespace|abbrev|commentchar|sparsecheckout(cone)?)$/,
  /^extensions\.(objectformat|refstorage|worktreeconfig|relativeworktrees)$/,
  /^branch\.(autosetupmerge|autosetuprebase|sort|.+\.(merge|rebase|description|vscode-merge-base))$/,
  /^branch\..+\.(github-pr-owner-number|github-pr-base-branch|gh-merge-base)$/,
  /^remote\..+\.(fetch|tagopt|prune|promisor|partialclonefilter|gh-resolved|followremotehead)$/,
  /^submodule\.(active|recurse|.+\.(active|branch|ignore|shallow))$/,
  /^lfs\.(repositoryformatversion|fetchinclude|fetchexclude|(.+\.)?(access|locksverify))$/,
  /^(pull\.(rebase|ff)|push\.(default|autosetupremote|followtags)|fetch\.prune(tags)?|init\.defaultbranch)$/,
  /^(merge\.(ff|conflictstyle)|rebase\.(autostash|autosquash|updaterefs)|rerere\.(enabled|autoupdate))$/,
  /^(diff\.(renames|algorithm|colormoved)|status\.showuntrackedfiles|tag\.sort|index\.sparse)$/,
  /^(color|advice)\./,
];
/** Harmless with these values alone. */
const HARMLESS_VALUES = [
  /^core\.bare=false$/,
  /^submodule\.[^=]+\.update=(checkout|rebase|merge|none)$/,
  /^filter\.lfs\.(required=true|(clean|smudge)=git-lfs \2 -- %f|process=git-lfs filter-process)$/,
];
const ADDRESS = /^(remote\..+\.(url|pushurl)|submodule\..+\.url)$/;
const NAMES_REMOTE = /^(branch\..+\.(remote|pushremote)|remote\.pushdefault)$/;
const NETWORK_URL = /^((https?|ssh|git):\/\/\w|(\w[\w.-]*@)?\w[\w.-]*:(?![:-]|\/\/))\S*$/;
/** A repository on this machine, whose hooks a push would run. */
const LOCAL_URL = /^(file:\/\/|(?!-)[^:\n]+$)/;

interface Setting {
  key: string;
  value: string;
}

/** The keys that may not change at all, and those that the user must see. */
export interface SettingChanges {
  refused: string[];
  asked: string[];
}

/** Either file may be absent. Rejects when git cannot parse one. `mayHoldTree` judges a value of `core.worktree`. */
export async function judgeSettings(
  files: { before?: string; after?: string },
  mayHoldTree: (value: string) => boolean,
): Promise<SettingChanges> {
  const [before, after] = await Promise.all([parse(files.before), parse(files.after)]);
  const has = (list: Setting[], key: string): boolean => list.some((other) => other.key === key);
  const count = (list: Setting[], { key, value }: Setting): number =>
    list.filter((other) => other.key === key && other.value === value).length;

  // The order counts too, since the last value of a key wins.
  const [old, fresh] = [before.filter(isUnlisted), after.filter(isUnlisted)];
  const differing = [...fresh, ...old].filter((setting) => count(old, setting) !== count(fresh, setting));
  const refused = differing.length || JSON.stringify(old) === JSON.stringify(fresh) ? differing : fresh;

  const asked = after.filter((setting) => {
    const { key, value } = setting;
    if (count(before, setting) > 0) return false;
    if (key === 'core.worktree') return !mayHoldTree(value);
    // Git takes a name that is no remote's for an address.
    if (NAMES_REMOTE.test(key)) return value !== '.' && !has(after, `remote.${value}.url`);
    if (!ADDRESS.test(key) || before.some((other) => ADDRESS.test(other.key) && other.value === value)) return false;
    // The editor may fetch from a remote by itself, and the user pushes to the ones that they know.
    return !NETWORK_URL.test(value) || has(before, key.replace(/pushurl$/, 'url'));
  });
  const keys = (list: Setting[]): string[] => [...new Set(list.map(({ key }) => key))];
  return { refused: keys(refused), asked: keys(asked) };
}

function isUnlisted({ key, value }: Setting): boolean {
  if (ADDRESS.test(key) || NAMES_REMOTE.test(key)) return !NETWORK_URL.test(value) && !LOCAL_URL.test(value);
  if (key === 'core.worktree' || HARMLESS.some((form) => form.test(key))) return false;
  return key.includes('=') || !HARMLESS_VALUES.some((form) => form.test(`${key}=${value}`));
}

async function parse(file: string | undefined): Promise<Setting[]> {
  if (file === undefined) return [];
  const listing = await readGit({ cwd: '/', timeout: PARSE_MS }, 'config', '--no-includes', '-z', '-l', '-f', file);
  return Array.from(listing.matchAll(/([^\0\n]+)\n?([^\0]*)\0/g), ([, key = '', value = '']) => ({ key, value }));
}
