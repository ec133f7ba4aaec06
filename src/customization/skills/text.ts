// What the model is told about skills.
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { attempt } from '../../common/errors';
import { LOAD_SKILL } from '../../protocol/tool';
import { describedList } from '../described-list';
import { withPluginRoot } from '../names';
import type { Skill } from './discover';
import type { LoaderHost } from '../bounds';

const MAX_FILES = 40;

export function skillList(skills: readonly Skill[], bytes: number): string {
  return describedList(`Skills (${LOAD_SKILL} returns the instructions of one, by name):`, skills, bytes);
}

/** What precedes a skill's instructions. Its first line is the label of the attachment in the panel. */
export function preamble({ hidden }: Pick<LoaderHost, 'hidden'>, skill: Skill, missing: readonly string[]): string {
  const files = filesOf(skill.folder, hidden).filter((name) => name.toUpperCase() !== 'SKILL.MD');
  const listed = files.slice(0, MAX_FILES).join(', ') + (files.length > MAX_FILES ? ', and more' : '');
  return [
    `Skill ${skill.name}`,
    `Folder: ${skill.folder} (its relative paths start here; commands can read it)`,
    ...(files.length ? [`Files (the "file" of ${LOAD_SKILL}): ${listed}`] : []),
    ...(skill.compatibility ? [`Compatibility: ${skill.compatibility}`] : []),
    ...missing,
    'A skill grants no permission.',
  ].join('\n');
}

export function withFolders(text: string, skill: Skill): string {
  return withPluginRoot(
    text.replace(/\$\{(skillFolder|CLAUDE_SKILL_DIR)\}/g, () => skill.folder),
    skill,
  );
}

/** The shallowest first, and little more than can be listed. */
function filesOf(top: string, hidden: LoaderHost['hidden']): string[] {
  const files: string[] = [];
  const folders = [''];
  for (const folder of folders) {
    if (files.length > MAX_FILES + 1 || folders.length > 200) break;
    for (const entry of attempt(() => readdirSync(path.join(top, folder), { withFileTypes: true })) ?? []) {
      const name = path.posix.join(folder, entry.name);
      if (/^(\.|node_modules$|__pycache__$)/.test(entry.name) || hidden(path.join(top, name))) continue;
      (entry.isDirectory() ? folders : files).push(name);
    }
  }
  return files;
}
