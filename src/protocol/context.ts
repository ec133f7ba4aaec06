import type { CallPart } from './messages';
import type { Model, ModelRequest } from './model';
import type { Guard } from './pins';
import type { Exposure } from './policy';
import type { ToolResult } from './results';
import type { Tool } from './tool';

export interface BuildInput {
  step: number;
  model: Model;
  /** May be lower than the model's own figures, after an overflow. */
  window: number;
  maxOutputTokens: number;
  exposures: readonly Exposure[];
  signal: AbortSignal;
  /** Called before the history is shrunk. What it throws ends the build. */
  beforeShrink?: () => Promise<void>;
}

export type Built = { kind: 'built'; request: ModelRequest; tokens: number } | { kind: 'too-large'; message: string };

/** Turns one conversation's log into requests. */
export interface Context {
  /** Builds a step's request and saves its report. A retry may build the same step again; the last build counts. */
  build(input: BuildInput): Promise<Built>;
  /** Bounds a redacted result before it is logged. */
  admit(call: CallPart, result: ToolResult, window: number): Promise<ToolResult>;
  guards(): readonly Guard[];
  /** The tools that fetch what a request left out. */
  readonly tools: readonly Tool[];
}
