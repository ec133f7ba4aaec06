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
  /** Folders in it that belong to another row. */
  except?: readonly string[];
}

type Row = [Dialect, Base, path: string, endings?: string[], except?: string[]];

const MD = ['.md'];
export const SKILL_FILE = 'SKILL.md';

const TABLE: Record<Kind, Row[]> = {
  instructions: [],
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
  command: [['claude', 'plugin', 'commands', MD]],
  agent: [['claude', 'plugin', 'agents', MD]],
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
