import { once } from 'node:events';
import path from 'node:path';
import { Worker } from 'node:worker_threads';
import { messageOf, Refusal } from '../../common/errors';
import { pdfText } from '../media/read';
import { notText, type Download } from './download';
import type { Converted } from './markdown';

const CONVERT_SECONDS = 30;
const HEAP_MB = 1024;

/** The answer as text, and a page as Markdown. */
export async function convert(assets: string, download: Download, stop: AbortSignal): Promise<Converted> {
  if (Buffer.from(download.bytes.subarray(0, 5)).toString() === '%PDF-')
    return { text: await pdfText(assets, download.url, download.bytes, stop) };
  const worker = new Worker(path.join(assets, 'page.worker.mjs'), {
    workerData: download,
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MB },
  });
  const late = AbortSignal.timeout(CONVERT_SECONDS * 1000);
  let converted: Converted;
  try {
    [converted] = (await once(worker, 'message', { signal: AbortSignal.any([stop, late]) })) as [Converted];
  } catch (error) {
    stop.throwIfAborted();
    const cause = late.aborted
      ? `it took over ${CONVERT_SECONDS} s`
      : error instanceof RangeError
        ? 'its elements are nested too deeply'
        : messageOf(error);
    throw new Refusal('unreadable_page', `${download.url} could not be turned into text: ${cause}.`);
  } finally {
    void worker.on('error', () => undefined).terminate();
  }
  if (converted.text.includes('\0')) throw notText(download.url, download.contentType);
  return converted;
}
