// Turns one answer's bytes into text. A large page takes seconds, which the extension host's thread cannot spare.
import { parentPort, workerData } from 'node:worker_threads';
import { decodeBuffer } from 'encoding-sniffer';
import type { Download } from './download';
import { htmlToMarkdown } from './markdown';

const { bytes, url, contentType } = workerData as Download;
const transportLayerEncodingLabel = /;\s*charset="?([\w:.-]+)/i.exec(contentType)?.[1];
const text = decodeBuffer(Buffer.from(bytes), { transportLayerEncodingLabel, defaultEncoding: 'utf-8' });
const isHtml = contentType
  ? /^(text\/html|application\/xhtml\+xml)\b/i.test(contentType)
  : /^\s*<(!doctype html|html)/i.test(text);
parentPort?.postMessage(isHtml ? htmlToMarkdown(text, new URL(url)) : { text });
