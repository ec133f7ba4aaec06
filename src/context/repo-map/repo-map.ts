import type { Environment } from '../../protocol/environment';

export interface RepoMap {
  close(): Promise<void>;
}

export const openRepoMap: (environment: Environment) => RepoMap = () => ({ close: () => Promise.resolve() });
