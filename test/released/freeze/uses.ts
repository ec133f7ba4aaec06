// The ways in which scripts use the command line. The runs of each use share one copy of what the release stored.
// They go into surface.json with what the release did, so changing them here changes only the next release's.
import { call } from '../../support/model-server';
import { CTRL_C, MODEL } from '../observe';
import { edit, patch, shell } from './store';

const WITH_MODEL = ['--base-url', MODEL, '--model', 'scripted', '--context-window', '64000'];
const usage = { prompt_tokens: 1000, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 500 } };

/** `line` is split at spaces. */
const belay = (line, more = {}) => ({ args: line.split(' '), ...more });
const exactly = (line, more) => belay(line, { exact: true, ...more });
const asking = (line, replies, more) => belay(`${line} ${WITH_MODEL.join(' ')}`, { replies, ...more });

export function usesOf({ work, long, granted, staged, killed, waiting }) {
  const everyTool = [
    [
      call('read_file', { path: 'kept.txt', offset: 2, limit: 3 }),
      call('search_code', { pattern: 'price', path: 'lib', glob: '*.js' }),
      call('find_tools', { query: 'report' }),
      call('repo_map', { query: 'price', path: 'lib' }),
      call('recall', { handle: '#2', offset: 0 }),
      call('load_skill', { name: 'data-analysis', file: 'SKILL.md', offset: 1 }),
      call('write_file', { path: 'new.txt', content: 'a a\n' }),
      call('edit_file', { path: 'new.txt', old_text: 'a', new_text: 'b', replace_all: true }),
      patch('*** Update File: new.txt', '-b b', '+c'),
      call('apply_patch', { patch: '--- a/new.txt\n+++ b/new.txt\n@@ -1 +1 @@\n-c\n+d\n' }),
      call('run_command', { command: 'make test', timeout_s: 60, risk: 'build', outside_sandbox: false }),
      call('remember', { text: 'Rope is sold by the metre.', kind: 'fact', scope: 'conversation' }),
      call('forget', { id: 'm1' }),
      call('set_goals', { goals: [{ id: 'g', title: 'Report', status: 'done' }] }),
      call('edit_report', { title: 'Rope', blocks: [{ id: 'a', type: 'text', text: 'By the metre.' }] }),
      call('observe', { subject: 'report', id: 'a' }),
      call('finalize_report', { path: 'report.md' }),
      call('delegate', { task: 'Say yes.', tools: ['read_file'] }),
    ],
    { parts: ['Yes.'], usage },
    { parts: ['Done.'], usage },
  ];
  const rules = {
    'belay.defaultMode': 'read-only',
    'belay.limits.steps': 1,
    'belay.permissions.deny': [{ path: 'free.txt' }],
  };
  const uses = {
    'undoes an edit, a patch and a command, and redoes a turn that the release undid': [
      belay(`undo ${work.id} --redo`),
      belay(`undo ${work.id} --turn 2 --dry-run`),
      belay(`undo ${work.id} --turn 2`),
      belay(`undo ${work.id} --turn 3`),
      belay(`undo ${work.id} --turn 1`),
    ],
    'takes back the command that ran when the release was killed, once forced': [
      belay('undo last'),
      belay(`undo ${killed.id} --force`),
    ],
    'shows and applies staged work': [
      exactly(`diff ${staged.id}`),
      exactly(`diff ${staged.id} --json`),
      belay(`apply ${staged.id} --file staged.txt`),
      belay(`apply ${staged.id}`),
    ],
    'goes on with staged work, whose files and outputs a command sees, and discards it': [
      asking(`run --json --resume ${staged.id} --mode staged Check.`, [
        shell('cat dist/shop.js lib/tax.js > seen.txt; ls obsolete.txt 2> /dev/null >> seen.txt'),
        'Checked.',
      ]),
      belay(`apply ${staged.id} --file seen.txt`),
      belay(`apply ${staged.id} --discard`),
      exactly(`diff ${staged.id} --json`),
    ],
    'lets remembered answers allow, and a pin refuse, what they did': [
      asking(`run --json --resume ${granted.id} --mode review --trust-workspace Again.`, [
        [shell('touch always.txt'), edit('granted.txt', 'once', 'twice'), call('mcp__notes__add', { content: 'b' })],
        [shell('mkdir -p here'), shell('cp free.txt copy.txt'), edit('guarded.txt', 'before', 'after')],
        'Done.',
      ]),
    ],
    'runs each tool with the arguments that it took': [asking('run --json --mode auto Work.', everyTool)],
    'reads a task from standard input, prints the answer alone, and allows tools by name': [
      asking('run - --allow edit_* --provider openai-compatible', [edit('free.txt', 'before', 'after'), 'Edited.'], {
        input: 'Edit it.',
        exact: true,
      }),
    ],
    'obeys a profile, and stops at the step limit': [
      asking('run --json --profile reader --max-steps 1 Work.', [edit('free.txt', 'before', 'after')]),
    ],
    "obeys the workspace's settings": [
      asking('run --json Work.', [call('read_file', { path: 'free.txt' })], {
        files: { '.vscode/settings.json': JSON.stringify(rules) },
      }),
    ],
    'tells a failure, wrong usage and an interruption by the exit status': [
      asking('run --json Work.', []),
      belay('run --mode none Work.'),
      asking('run --json Work.', [CTRL_C]),
    ],
    'prints the audit trail, the context and a replay': [
      belay(`audit ${work.id} --json`),
      belay(`context ${long.id} --json`),
      exactly(`context ${long.id} --step 3 --find data.csv --json`),
      belay(`context ${work.id} --workspace . --request`),
      exactly(`replay ${waiting.id} --json`),
    ],
    'scores tasks, and compares a run with one that the release kept': [
      exactly('eval ../tasks --verify --json'),
      exactly('eval --compare ../runs/before/report.json ../runs/after --json'),
      asking('eval ../tasks --out ../runs/today --json', [
        { parts: [edit('a.txt', 'old', 'new')], usage },
        { parts: ['Done.'], usage },
      ]),
      belay('eval --compare ../runs/before ../runs/today --json'),
    ],
    'classifies commands, and describes itself': [
      exactly('classify', { input: 'ls\nmake test\ngit push\n' }),
      exactly('classify --powershell Get-ChildItem'),
      asking('doctor --json', []),
      belay('mcp list --json --trust-workspace', { files: { '.vscode/mcp.json': '{"servers":{"broken":1}}' } }),
      belay('skills list --json', { files: { '.agents/skills/broken/SKILL.md': '---\nname: [\n---\n' } }),
      asking('doctor --json', []),
      belay('--version'),
      belay('run -h'),
      belay('help'),
    ],
  };
  return Object.entries(uses).map(([title, runs]) => ({ title, runs }));
}
