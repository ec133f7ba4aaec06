import type { FromReport } from '../../protocol/report-view';
import { postMessage } from '../post';

export const post: (message: FromReport) => void = postMessage;
