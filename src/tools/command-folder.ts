import { Refusal } from '../common/errors';
import { shellQuote } from '../shell/sandbox/quote';
import { modelPath, type Places } from '../workspace/model-path';
import { displayPath } from '../workspace/paths';

/** After `cd … &&`, a part of such a command would run at the root: at once, or if the folder had gone. */
const OUTLASTS_AND = /[;\n]|\|\||(?<![&<>|])&(?![&>])/;

/**
 * The command with a change of folder in front. So one text is judged, shown, run, and run again from its receipt.
 * Throws a `Refusal` unless `cwd` is a folder that the file tools could reach.
 */
export async function inFolder(places: Places, cwd: string, command: string): Promise<string> {
  const folder = await modelPath(places, cwd);
  const name = displayPath(places.roots, folder);
  if ((await places.workspace.kind(folder)) !== 'folder')
    throw new Refusal('not_a_folder', `cwd: ${name} is not a folder. Nothing ran.`);
  if (name === '.') return command;
  if (process.platform === 'win32')
    return `Set-Location -LiteralPath '${name.replace(/['\u2018-\u201b]/g, '$&$&')}' -ErrorAction Stop; ${command}`;
  // `./` keeps a name from being taken for an option, or looked up in CDPATH.
  const target = /^(\.\.)?\//.test(name) ? name : `./${name}`;
  const word = /^[\w./@+-]+$/.test(target) ? target : shellQuote(target);
  return OUTLASTS_AND.test(command) ? `cd ${word} || exit; ${command}` : `cd ${word} && ${command}`;
}
