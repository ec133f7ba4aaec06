/** One line of `belay doctor`. A check that fails names its remedy. */
export type Check = { name: string; detail: string } & ({ ok: true } | { ok: false; remedy: string });
