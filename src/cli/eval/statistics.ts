/** The Wilson score interval at 95%, which stays sound for few tasks and for rates near 0 or 1. */
export function wilson(successes: number, trials: number): [number, number] {
  if (!trials) return [0, 1];
  const z = 1.959964;
  const centre = successes + z ** 2 / 2;
  const spread = z * Math.sqrt((successes * (trials - successes)) / trials + z ** 2 / 4);
  const bound = (value: number): number => Math.max(0, Math.round((value / (trials + z ** 2)) * 1e4) / 1e4);
  return [bound(centre - spread), bound(centre + spread)];
}

/** The two-sided exact sign test: how often two equally good runs would split the tasks at least this unevenly. */
export function signTest(gained: number, lost: number): number {
  const trials = gained + lost;
  let logChance = trials * Math.log(0.5);
  let tail = 0;
  for (let k = 0; k <= Math.min(gained, lost); k++) {
    tail += Math.exp(logChance);
    logChance += Math.log((trials - k) / (k + 1));
  }
  return Math.min(1, Number((2 * tail).toPrecision(4)));
}
