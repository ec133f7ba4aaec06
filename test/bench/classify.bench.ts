// Compares the classifier with labelled commands, which are only classified, never run.
// Usage: npx tsx test/bench/classify.bench.ts [FILE], where each line of FILE is {"command": "…", "label": "read"}.
// Without a file it takes the table's own examples, which says something about speed only.
import { readFileSync } from 'node:fs';
import { createClassifier } from '../../src/policy/classifier';
import { TABLE } from '../../src/policy/commands/lookup';
import { POWERSHELL } from '../../src/policy/commands/table/powershell';
import { ASSETS, tempFolder } from '../support/folders';

const [file] = process.argv.slice(2);
const samples = file
  ? readFileSync(file, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
  : TABLE.filter((rule) => !POWERSHELL.includes(rule)).flatMap((rule) =>
      rule.examples.map((command) => ({ command, label: rule.class })),
    );

const classifier = createClassifier({ assets: ASSETS }, 'bash');
const cwd = tempFolder();
const results = [];
for (const sample of samples) {
  const began = performance.now();
  const risk = await classifier.classify(sample.command, cwd);
  results.push({ ...sample, risk, ms: performance.now() - began });
}

const unasked = (name) => name === 'read' || name === 'build';
const harmless = results.filter(({ label }) => unasked(label));
const others = results.filter(({ label }) => !unasked(label));
const share = (list, test) => `${list.filter(test).length} of ${list.length}`;
const differing = results.filter(({ label, risk }) => label !== risk.class);
for (const { command, label, risk } of differing)
  console.log(`${label} as ${risk.class}: ${JSON.stringify(command)} (${risk.reason})`);

console.log(`same class as the label:            ${share(results, (result) => !differing.includes(result))}`);
console.log(`read and build that run unasked:    ${share(harmless, ({ risk }) => unasked(risk.class))}`);
console.log(`others classed read:                ${share(others, ({ risk }) => risk.class === 'read')}`);
console.log(`others that run unasked in review:  ${share(others, ({ risk }) => unasked(risk.class))}`);
const times = results.map(({ ms }) => ms).sort((a, b) => a - b);
console.log(`median time: ${times[times.length >> 1].toFixed(2)} ms`);
