// What other hosts call the arguments that tools have in common. A model often writes the names that it was trained on.

/** Any name in a row can stand for another. `path` is in several rows, since a `directory` is no `filename`. */
const SYNONYMS = [
  'path file_path file filename target_file notebook_path absolute_path',
  'path file_path file target_file relative_path',
  'path dir_path directory',
  'old_text old_string old_str',
  'new_text new_string new_str',
  'content contents file_text file_content',
  'command cmd',
  'cwd workdir working_dir working_directory directory dir_path',
  'background run_in_background is_background',
  'url uri',
].map((row) => row.split(' ').map(bare));

/** These are synonyms only among Belay's own tools: a server's `query` need not be a pattern. */
const BUILT_IN = [
  'pattern regex query',
  'glob include include_pattern file_pattern',
  'context context_lines -C',
  'include_ignored no_ignore include_ignored_files',
  'exclude exclude_pattern',
  'ignore_case -i case_insensitive',
  'literal fixed_strings -F',
  'max_results head_limit limit',
  'offset start_line start_line_one_indexed',
  'limit head',
  'patch input diff',
  'job job_id task_id shell_id bash_id',
  'options choices',
  'timeout_s timeout_seconds',
].map((row) => row.split(' ').map(bare));

/** So `filePath`, `file_path` and `File-Path` are one name. */
export function bare(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, '');
}

/** The one of the `declared` names that `written` stands for, if there is exactly one. */
export function meantName(written: string, declared: readonly string[], builtIn: boolean): string | undefined {
  if (declared.includes(written)) return written;
  const name = bare(written);
  const rows = [...SYNONYMS, ...(builtIn ? BUILT_IN : [])].filter((row) => row.includes(name));
  const respelt = declared.filter((each) => bare(each) === name);
  const meant = respelt.length ? respelt : declared.filter((each) => rows.some((row) => row.includes(bare(each))));
  return meant.length === 1 ? meant[0] : undefined;
}
