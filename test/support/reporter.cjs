const { reporters, Runner } = require('mocha');

/** The spec reporter, with a last line that CI can read. */
module.exports = class extends reporters.Spec {
  constructor(runner, options) {
    super(runner, options);
    runner.once(Runner.constants.EVENT_RUN_END, () =>
      console.log(`${this.stats.passes} passed, ${this.stats.failures} failed`),
    );
  }
};
