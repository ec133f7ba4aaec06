// What the model is told about skills.
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { attempt } from '../../common/errors';
import { shorten } from '../../common/text';
import { LOAD_SKILL } from '../../protocol/tool';
import type { Skill } from './discover';
import type { LoaderHost } from '../bounds';

const MAX_LIST_BYTES = 16_000;
const MAX_FILES = 40;

/** Shortens the descriptions, then gives names alone, then leaves skills out, until the list fits. */
export function skillList(skills: readonly Skill[], bytes: number): string {
  const room = Math.min(bytes, MAX_LIST_BYTES);
  const title = `Skills (${LOAD_SKILL} returns the instructions of one, by name):`;
  for (const length of [Infinity, 500, 250, 120, 60]) {
    const lines = skills.map(({ name, description }) => `- ${name}: ${shorten(description, length)}`);
    if (Buffer.byteLength(lines.join('\n')) <= room) return [title, ...lines].join('\n');
  }
  let used = 0;
  const names = skills.map(({ name }) => name).filter((name) => (used += Buffer.byteLength(name) + 2) <= room);
  const more = skills.length - names.length;
  return `${title}\n${names.join(', ')}${more ? ` and ${more} more` : ''}`;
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

export function withFolders(text: string, { folder, plugin }: Skill): string {
  return text
    .replace(/\$\{(skillFolder|CLAUDE_SKILL_DIR)\}/g, () => folder)
    .replace(/\$\{(pluginRoot|CLAUDE_PLUGIN_ROOT)\}/g, (whole) => plugin?.folder ?? whole);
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
