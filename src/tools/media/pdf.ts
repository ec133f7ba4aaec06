// The pages of a PDF, through PDFium. Runs in the worker.
import { readFileSync } from 'node:fs';
import { PDFiumLibrary, type PDFiumPage } from '@hyzyla/pdfium';
import { PhotonImage } from '@silvia-odwyer/photon-node';
import type { MediaJob, Page, Pages, Picture } from './job';
import { fittingScale, pictureOf } from './pictures';

export async function pdfPages(job: MediaJob): Promise<Pages> {
  const wasmBinary = new Uint8Array(readFileSync(new URL('wasm/pdfium.wasm', import.meta.url))).buffer;
  const document = await (await PDFiumLibrary.init({ wasmBinary })).loadDocument(job.bytes);
  const total = document.getPageCount();
  const textAt = (number: number): string => (number < 1 || number > total ? '' : textOf(document.getPage(number - 1)));
  const pages: Page[] = [];
  let [characters, pictures] = [0, 0];
  for (let number = job.from; number <= total && pages.length < job.count; number++) {
    const page = document.getPage(number - 1);
    const text = textOf(page);
    const scanned = job.maxPictures > 0 && !text && page.getObjectCount() > 0;
    characters += text.length;
    if (scanned) pictures++;
    if (pages.length && (characters > job.maxCharacters || pictures > job.maxPictures)) break;
    pages.push({ text, picture: scanned ? await draw(page, job.maxPixels) : undefined });
  }
  return { pages, total, around: [textAt(job.from - 1), textAt(job.from + pages.length)] };
}

/** PDFium marks a hyphen that ended a line with one of two characters that are no text. */
function textOf(page: PDFiumPage): string {
  return page.getText().replace(/\r\n?/g, '\n').replaceAll('\u0002', '-').replaceAll('\uFFFE', '-').trim();
}

async function draw(page: PDFiumPage, maxPixels: number): Promise<Picture> {
  const { originalWidth, originalHeight } = page.getOriginalSize();
  const scale = fittingScale(originalWidth, originalHeight, maxPixels);
  const { data, width, height } = await page.render({ scale, render: 'bitmap' });
  return pictureOf(new PhotonImage(data, width, height));
}
