// sed and awk are languages: their programs can write files and run commands.
import { operandsOf, valuesOf, type Call } from './call';

const MAX_AWK_LENGTH = 10_000;

const ADDRESS = String.raw`(?:\d+(?:~\d+)?|\$\{?\w+\}?|\$\(\([^()]*\)\)|\$|[+~]\d+|(?:/(?:[^/\\\n]|\\.)*/|\\\|[^|\n]*\|)[IM]*)`;
const PIECE = String.raw`(?:(?!\1)[^\\\n]|\\[^])*\1`;
/** One command that only transforms and prints. The `w` and `e` commands and flags are not among them. */
const SED_COMMAND = new RegExp(
  String.raw`[\s;]*(?:${ADDRESS}(?:\s*,\s*${ADDRESS})?\s*)?(?:!\s*)?` +
    String.raw`(?:[sy]([^\\\n])${PIECE}${PIECE}[gpiImM\d]*(?=[\s;}]|$)|[{}pPdDnNgGhHxz=F]|[qQl] ?\d*|[:btT] ?\w*|[aic#][^\n]*)[\s;]*`,
  'y',
);

export function sedOnlyPrints(call: Call): boolean {
  const attached = call.options.filter((option) => /^-[nErsuz]*e./.test(option));
  const given = valuesOf(call, '-e -ne -Ee -re -nEe --expression');
  const programs = given.length > 0 ? given : operandsOf(call).slice(0, 1);
  return (
    attached.length === 0 &&
    call.options.every((option) =>
      /^-[nErsuze]+$|^--(?:quiet|silent|regexp-extended|expression|posix)\b/.test(option),
    ) &&
    programs.every((program) => {
      SED_COMMAND.lastIndex = 0;
      while (SED_COMMAND.lastIndex < program.length) if (!SED_COMMAND.test(program)) return false;
      return true;
    })
  );
}

const AWK_LITERAL = /"(?:[^"\\\n]|\\.)*"|(?<=^|[~(,!&|{};\n]\s{0,8})\/(?:[^/\\\n]|\\.)+\//g;

export function awkOnlyPrints(call: Call): boolean {
  const [program] = call.operands;
  if (!program || program.loose || !call.options.every((option) => /^-[Fv]/.test(option))) return false;
  if (program.text.length > MAX_AWK_LENGTH) return false;
  const code = program.text.replace(AWK_LITERAL, '""').replace(/\\\n|,\s*\n/g, ' ');
  if (/system|@|(?<!\|)\|(?!\|)/.test(code)) return false;
  // Within brackets `>` compares; after `print` it redirects.
  const statements = code.split(/[;{}\n]/).filter((statement) => statement.includes('print'));
  return statements.every((statement) => !outsideBrackets(statement.slice(statement.indexOf('print'))).includes('>'));
}

function outsideBrackets(code: string): string {
  let depth = 0;
  return code.replace(/[()]|[^()]+/g, (piece) => {
    depth += piece === '(' ? 1 : piece === ')' ? -1 : 0;
    return depth > 0 ? '' : piece;
  });
}
