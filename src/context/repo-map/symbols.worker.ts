import { readFileSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import { decodeFile } from '../../store/decode';
import { languageOf } from '../../syntax/languages';
import { readSymbols } from '../../syntax/symbols';
import { usesIn, type FileFacts } from './facts';

const NONE: FileFacts = { symbols: [], imports: [], uses: [] };

/** A file that is gone, binary or minified has no facts. */
async function read([file, content]: [string, string]): Promise<FileFacts> {
  const language = languageOf(file);
  let text;
  try {
    text = decodeFile(readFileSync(content));
  } catch {
    return NONE;
  }
  if (!language || text.includes('\0') || (text.length > 10_000 && !text.slice(0, 10_000).includes('\n'))) return NONE;
  return { ...(await readSymbols(workerData as string, language, text)), uses: usesIn(text) };
}

parentPort?.on('message', (files: [string, string][]) => {
  void Promise.all(files.map(read)).then((facts) => parentPort?.postMessage(facts));
});
