// The tools of a request: sorted, so that a server's reconnection changes nothing, and stored once for each change.
import * as z from 'zod';
import type { Blobs } from '../protocol/journal';
import type { ToolSpec } from '../protocol/model';
import type { Exposure } from '../protocol/policy';
import type { Tool } from '../protocol/tool';
import type { ListedTool } from './assemble';

const Stored = z.array(
  z.object({
    spec: z.object({ name: z.string(), description: z.string(), schema: z.record(z.string(), z.unknown()) }),
    state: z.enum(['active', 'deferred', 'hidden']),
    reason: z.string(),
  }),
);

export interface ToolList {
  tools: readonly ListedTool[];
  /** The blob that holds them. */
  hash: string;
}

export function listTools(exposures: readonly Exposure[], blobs: Blobs, last?: ToolList): ToolList {
  const known = new Map(last?.tools.map(({ spec }) => [spec.name, spec]));
  const tools = exposures
    .map(({ tool, state, reason }) => ({ spec: specOf(tool, known.get(tool.id)), state, reason }))
    .sort((a, b) => (a.spec.name < b.spec.name ? -1 : 1));
  const same = (tool: ListedTool, index: number): boolean => {
    const other = last?.tools[index];
    return tool.spec === other?.spec && tool.state === other.state && tool.reason === other.reason;
  };
  if (last?.tools.length === tools.length && tools.every(same)) return last;
  return { tools, hash: blobs.put(JSON.stringify(tools)) };
}

function specOf({ id, description, schema }: Tool, known?: ToolSpec): ToolSpec {
  if (known?.description !== description) return { name: id, description, schema };
  const same = known.schema === schema || JSON.stringify(known.schema) === JSON.stringify(schema);
  return same ? known : { name: id, description, schema };
}

export function storedTools(blobs: Blobs, hash: string): ListedTool[] {
  return Stored.parse(JSON.parse(blobs.get(hash).toString()));
}
