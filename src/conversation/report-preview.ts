import type { Host } from '../host/host';
import type { Journal } from '../protocol/journal';
import type { ReportPage } from '../protocol/state-view';
import { previewReport } from '../state/report/preview';
import { stateOf } from '../state/state';

/** The conversation's report, over the files as its model sees them: with whatever is staged. */
export async function reportPreview(host: Host, journal?: Journal): Promise<ReportPage> {
  const stage = journal && host.staging.of(journal);
  const workspace = stage?.pending() ? (await stage.engine()).workspace : host.workspace;
  return previewReport({ ...host, workspace }, stateOf(journal?.events));
}
