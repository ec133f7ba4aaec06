// What the strict servers have objected to. Belay may recover from a refusal, so the test would not notice by itself.
export const faults = [];

/** Makes a test fail if a fault is left when it ends. A hook that threw instead would end the test's whole group. */
export function failOnFaults(test) {
  const run = test.fn;
  if (test.async) return;
  const report = () => faults.splice(0).map(({ text }) => `Strict server: ${text}`);
  async function checked() {
    try {
      await run.call(this);
    } catch (error) {
      for (const line of report()) console.error(line);
      throw error;
    }
    const lines = report();
    if (lines.length) throw new Error([...new Set(lines)].join('\n'));
  }
  test.fn = Object.assign(checked, run);
}
