import { readBash } from './bash';
import { loadGrammar } from './parser';
import { readPowerShell } from './powershell';
import { plainScript, type Dialect, type ShellScript } from './shell';

const LIMIT_MS = 1000;

export async function parseShell(assets: string, dialect: Dialect, text: string): Promise<ShellScript> {
  return plainScript(text) ?? parseWithGrammar(assets, dialect, text);
}

export async function parseWithGrammar(assets: string, dialect: Dialect, text: string): Promise<ShellScript> {
  const grammar = await loadGrammar(assets, dialect);
  const script = grammar.parse(`${text}\n`, dialect === 'bash' ? readBash : readPowerShell, LIMIT_MS);
  return script ?? { steps: [], understood: false };
}
