import path from 'node:path';
import { describeGrant, openGrants } from '../policy/grants';
import { allowableFolders } from '../tools/allowed-folders';
import { EXIT, positiveInteger, UsageError, type Command } from './command';
import { withHost } from './host';
import { plain } from './terminal';

export const permissionsCommand: Command = {
  usage: 'permissions [--allow-folder DIR | --revoke N] [--json]',
  summary: 'Lists what is always allowed in the workspace, lets its commands write to a folder, or revokes an entry.',
  own: { 'allow-folder': { type: 'string' }, revoke: { type: 'string' } },
  async run(invocation) {
    const { environment, operands, options, own } = invocation;
    const { 'allow-folder': folder, revoke } = own as Record<string, string | undefined>;
    if (operands.length || (folder !== undefined && revoke !== undefined))
      throw new UsageError('permissions takes either --allow-folder DIR or --revoke N, or nothing.');
    const grants = openGrants(environment);
    if (folder !== undefined) {
      const folders = await withHost(invocation, allowableFolders);
      grants.add({ kind: 'folder', path: folders.resolve(/^(~|$)/.test(folder) ? folder : path.resolve(folder)) });
    }
    const number = positiveInteger('revoke', revoke);
    if (number !== undefined) {
      const grant = grants.list()[number - 1];
      if (!grant) throw new UsageError(`There is no entry ${number}. "belay permissions" lists them.`);
      grants.revoke(grant);
    }
    const lines = grants.list().map((grant, index) => `${index + 1}. ${describeGrant(environment.roots, grant)}`);
    console.log(options.json ? JSON.stringify(grants.list()) : plain(lines.join('\n') || 'Nothing is remembered.'));
    return EXIT.completed;
  },
};
