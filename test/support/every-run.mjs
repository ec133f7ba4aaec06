// Mocha loads this before any test file.
import { createHash } from 'node:crypto';
import { failOnFaults } from './strict/faults.mjs';

// Each host asks the login shell for its variables, and a developer's own profile can take seconds.
process.env.SHELL = '/bin/sh';

/** `reverse`, or any other text as a seed, changes the order of the tests and groups within each group. */
const order = process.env.TEST_ORDER;
const rank = (test) => createHash('sha256').update(`${order} ${test.fullTitle()}`).digest('hex');

function reorder(suite) {
  for (const list of [suite.tests, suite.suites]) {
    if (order === 'reverse') list.reverse();
    else list.sort((a, b) => rank(a).localeCompare(rank(b)));
  }
  suite.suites.forEach(reorder);
}

export const mochaHooks = {
  beforeAll() {
    if (order) reorder(this.test.parent);
  },
  beforeEach() {
    failOnFaults(this.currentTest);
  },
};
