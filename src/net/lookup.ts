import { lookup } from 'node:dns/promises';
import type { LookupFunction } from 'node:net';

/** Is shown all the addresses of a name, and rejects if the connection may not be made. */
export type Admit = (addresses: string[]) => Promise<void>;

/**
 * Options for a connection that goes only to addresses that `admit` has seen. The name is looked up once, so it cannot
 * point elsewhere between the check and the connection. Node does not look up a host that is already an address.
 */
export function admitting(admit: Admit): { autoSelectFamily: true; lookup: LookupFunction } {
  const admitted = async (name: string): Promise<{ address: string; family: number }[]> => {
    const found = await lookup(name, { all: true });
    await admit(found.map(({ address }) => address));
    return found;
  };
  return {
    autoSelectFamily: true,
    lookup: (name, _, done) =>
      void admitted(name).then(
        (found) => done(null, found),
        (error: unknown) => done(error as Error, []),
      ),
  };
}
