// Decodes one file and ends. A thread of its own can be stopped at any moment, and gives its memory back.
import { parentPort, workerData } from 'node:worker_threads';
import { messageOf } from '../../common/errors';
import type { MediaAnswer, MediaJob } from './job';
import { pdfPages } from './pdf';
import { imagePages } from './pictures';

async function answer(job: MediaJob): Promise<MediaAnswer> {
  try {
    return job.kind === 'pdf' ? await pdfPages(job) : imagePages(job);
  } catch (error) {
    return { problem: /password|security/i.test(messageOf(error)) ? 'password' : 'damaged' };
  }
}

parentPort?.postMessage(await answer(workerData as MediaJob));
