import { fileSettings } from '../../src/store/settings';
import { ASSETS, tempFolder } from './folders';

/** A workspace with these files and a home of its own. `settings` are user-level, with their full names.
 * The repo map is off unless they turn it on, since a new workspace's first request waits for it.
 * So are the skills in the home folder of whoever runs the tests. */
export function testEnvironment({ files = {}, settings = {}, trusted = true } = {}) {
  const roots = [{ name: 'project', path: tempFolder(files) }];
  const home = tempFolder({
    'settings.json': JSON.stringify({
      'belay.context.repoMapTokens': 0,
      'belay.skills.folders': [],
      'belay.customizations.disabled': ['~'],
      ...settings,
    }),
  });
  return { roots, home, assets: ASSETS, settings: fileSettings(home, roots), trusted: () => trusted };
}
