import path from 'node:path';
import { messageOf, Refusal } from '../../common/errors';
import { pdfText } from '../media/read';
import { askWorker } from '../one-off-worker';
import { notText, type Download } from './download';
import type { Converted } from './markdown';

const CONVERT_SECONDS = 30;
const HEAP_MB = 1024;

/** The answer as text, and a page as Markdown. */
export async function convert(assets: string, download: Download, stop: AbortSignal): Promise<Converted> {
  if (Buffer.from(download.bytes.subarray(0, 5)).toString() === '%PDF-')
    return { text: await pdfText(assets, download.url, download.bytes, stop) };
  const unreadable = (cause: string): Refusal =>
    new Refusal('unreadable_page', `${download.url} could not be turned into text: ${cause}.`);
  const converted = await askWorker<Converted>(path.join(assets, 'page.worker.mjs'), {
    workerData: download,
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MB },
    seconds: CONVERT_SECONDS,
    stop,
  }).catch((error: unknown) => {
    stop.throwIfAborted();
    throw unreadable(error instanceof RangeError ? 'its elements are nested too deeply' : messageOf(error));
  });
  if (!converted) throw unreadable(`it took over ${CONVERT_SECONDS} s`);
  if (converted.text.includes('\0')) throw notText(download.url, download.contentType);
  return converted;
}
