// Where users keep what they write for coding agents. Of two files that give one name, the earlier row's counts.

/** `settings` files are JSON, with permission rules and hooks. A `hooks` file is JSON with hooks alone. */
export type Kind = 'instructions' | 'skill' | 'command' | 'agent' | 'settings' | 'hooks';

/** The tool whose conventions a file follows. `agents` is the open format that several tools share. */
export type Dialect = 'agents' | 'belay' | 'claude' | 'cline' | 'codex' | 'copilot' | 'cursor';

/**
 * What a place's path starts from: each folder of the workspace; those and the folders above them, up to the
 * repository's root; the user's home folder; Belay's home; each enabled plugin; Belay's own files.
 */
export type Base = 'workspace' | 'repository' | 'user' | 'belay' | 'plugin' | 'bundled';

export interface Place {
  kind: Kind;
  dialect: Dialect;
  base: Base;
  path: string;
  /** For a folder: how the names of its files end, the longest ending first. */
  endings?: readonly string[];
  /** Names to pass over: of a folder directly in it, or of a file at any depth. */
  except?: readonly string[];
  /** For `repository`: the one folder to look in. */
  folder?: string;
  /** Its links may lead anywhere. */
  unbounded?: boolean;
}

type Row = [Dialect, Base, path: string, endings?: string[], except?: string[]];

const MD = ['.md'];
const TEXT = ['.md', '.txt'];
const README = ['README.md', 'CLAUDE.md', 'AGENTS.md'];
export const SKILL_FILE = 'SKILL.md';

const TABLE: Record<Kind, Row[]> = {
  // Those of the repository are looked for in subfolders too, once a file there is touched.
  instructions: [
    ['belay', 'belay', 'AGENTS.md'],
    ['belay', 'belay', 'rules', MD],
    ['agents', 'user', '.agents/AGENTS.md'],
    ['claude', 'user', '.claude/CLAUDE.md'],
    ['claude', 'user', '.claude/rules', MD],
    ['codex', 'user', '.codex/AGENTS.md'],
    ['copilot', 'user', '.copilot/copilot-instructions.md'],
    ['copilot', 'user', '.copilot/instructions', ['.instructions.md']],
    ['cline', 'user', 'Documents/Cline/Rules', TEXT],
    ['agents', 'repository', 'AGENTS.md'],
    ['claude', 'repository', 'CLAUDE.md'],
    ['claude', 'repository', '.claude/CLAUDE.md'],
    ['claude', 'repository', 'CLAUDE.local.md'],
    ['copilot', 'repository', '.github/copilot-instructions.md'],
    ['cursor', 'repository', '.cursorrules'],
    ['claude', 'repository', '.claude/rules', MD],
    ['copilot', 'repository', '.github/instructions', ['.instructions.md']],
    ['cursor', 'repository', '.cursor/rules', ['.mdc', '.md']],
    ['cline', 'repository', '.clinerules', TEXT, ['workflows', 'hooks', 'skills']],
    ['cline', 'repository', '.cline/rules', TEXT],
  ],
  skill: [
    ['agents', 'workspace', '.agents/skills', [SKILL_FILE]],
    ['claude', 'workspace', '.claude/skills', [SKILL_FILE]],
    ['copilot', 'workspace', '.github/skills', [SKILL_FILE]],
    ['belay', 'belay', 'skills', [SKILL_FILE]],
    // The setting `belay.skills.folders` takes the place of these two.
    ['agents', 'user', '.agents/skills', [SKILL_FILE]],
    ['claude', 'user', '.claude/skills', [SKILL_FILE]],
    ['claude', 'plugin', 'skills', [SKILL_FILE]],
    ['belay', 'bundled', 'skills', [SKILL_FILE]],
  ],
  command: [
    ['claude', 'repository', '.claude/commands', MD],
    ['copilot', 'repository', '.github/prompts', ['.prompt.md']],
    ['cursor', 'repository', '.cursor/commands', MD],
    ['cline', 'repository', '.clinerules/workflows', TEXT],
    ['cline', 'repository', '.cline/workflows', TEXT],
    ['belay', 'belay', 'commands', MD],
    ['claude', 'user', '.claude/commands', MD],
    ['codex', 'user', '.codex/prompts', MD],
    ['cursor', 'user', '.cursor/commands', MD],
    ['cline', 'user', 'Documents/Cline/Workflows', TEXT],
    ['claude', 'plugin', 'commands', MD],
  ],
  agent: [
    ['claude', 'repository', '.claude/agents', MD, README],
    ['copilot', 'repository', '.github/agents', ['.agent.md', '.md'], README],
    ['copilot', 'repository', '.github/chatmodes', ['.chatmode.md']],
    ['cursor', 'repository', '.cursor/agents', MD, README],
    ['cline', 'repository', '.cline/agents', ['.yaml', '.yml']],
    ['belay', 'belay', 'agents', MD, README],
    ['claude', 'user', '.claude/agents', MD, README],
    ['copilot', 'user', '.copilot/agents', ['.agent.md', '.md'], README],
    ['cursor', 'user', '.cursor/agents', MD, README],
    ['claude', 'plugin', 'agents', ['.agent.md', '.md'], README],
  ],
  settings: [
    ['claude', 'user', '.claude/settings.json'],
    ['claude', 'repository', '.claude/settings.json'],
    ['claude', 'repository', '.claude/settings.local.json'],
  ],
  hooks: [
    ['codex', 'user', '.codex/hooks.json'],
    ['codex', 'repository', '.codex/hooks.json'],
    ['claude', 'plugin', 'hooks/hooks.json'],
    // These are only listed, with the reason why they are not run.
    ['codex', 'user', '.codex/config.toml'],
    ['codex', 'repository', '.codex/config.toml'],
    ['copilot', 'user', '.copilot/hooks', ['.json']],
    ['copilot', 'repository', '.github/hooks', ['.json']],
    ['cursor', 'user', '.cursor/hooks.json'],
    ['cursor', 'repository', '.cursor/hooks.json'],
  ],
};

export function placesOf(kind: Kind): Place[] {
  return TABLE[kind].map(([dialect, base, path, endings, except]) => ({ kind, dialect, base, path, endings, except }));
}
