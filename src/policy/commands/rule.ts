import type { CommandClass } from '../../protocol/command';
import type { Call } from './call';

/** One row of the table. Of the rows for a program, the first that applies decides. */
export interface CommandRule {
  /**
   * The program, then its subcommands, with spaces between them. `|` separates alternatives and `*` stands for any
   * text. Any one of several forms may match.
   */
  match: string | string[];
  /** Applies only with one of these options. */
  options?: string;
  when?: (call: Call) => boolean;
  class: CommandClass;
  /** Completes the sentence "`git push` …". */
  does: string;
  writesGit?: boolean;
  /** Its operands after the subcommands are the files and folders that it rewrites. */
  rewritesOperands?: boolean;
  /** The file that defines what the command runs. A remembered answer holds only while it is the same. */
  definedIn?: string;
  /** Commands that this very row must decide. The tests run them all. */
  examples: string[];
}
