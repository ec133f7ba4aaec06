// How often a request extends the one before, and whether a step's cost grows with the history.
import { conversation, isExtension } from '../support/conversation';
import { simulateTurn, sourceFile, TURN_TOKENS } from '../support/simulation';

const STEPS = 200;
const verdict = (met) => (met ? 'met' : ((process.exitCode = 1), 'MISSED'));

async function extending(name, work) {
  const chat = conversation({ window: 32_000, summary: 'Work went on. '.repeat(250) });
  const requests = [];
  await work(chat, async () => requests.push((await chat.build()).request));
  await chat.close();
  const later = requests.slice(1, STEPS + 1);
  const share = later.filter((request, index) => isExtension(request, requests[index])).length / later.length;
  const figures = `${(share * 100).toFixed(1)}% of ${later.length}, ${chat.summaries.length} summaries`;
  console.log(`Requests that extend the last, ${name}: ${figures} (target 90%: ${verdict(share >= 0.9)})`);
}

await extending('one turn of 4 KB reads', async (chat, build) => {
  chat.say('Read every file.');
  for (let step = 0; step <= STEPS; step++) {
    await build();
    await chat.reply('', [chat.read(`file${step}.js`, sourceFile(step, 72))]);
  }
});
await extending('the simulated history', async (chat, build) => {
  for (let turn = 1; turn <= Math.ceil((STEPS + 1) / 6); turn++) await simulateTurn(chat, turn, build);
});

// Both conversations take the same further turns alternately, so that they share the machine's noise. The mean
// includes the steps that shrink.
const sides = [];
for (const tokens of [200_000, 2_000_000]) {
  const side = { chat: conversation({ window: 32_000 }), turn: 0, ms: 0, steps: 0 };
  while (side.turn * TURN_TOKENS < tokens) await simulateTurn(side.chat, ++side.turn, side.chat.build);
  sides.push(side);
}
for (let round = 0; round < 30; round++) {
  for (const side of sides) {
    await simulateTurn(side.chat, ++side.turn, async () => {
      const began = performance.now();
      await side.chat.build();
      side.ms += performance.now() - began;
      side.steps++;
    });
  }
}
const [short, long] = sides.map(({ ms, steps }) => ms / steps);
const times = `${short.toFixed(2)} ms at 200K tokens, ${long.toFixed(2)} ms at 2M`;
console.log(`Building a step: ${times}, ${(long / short).toFixed(2)}x (target 2x: ${verdict(long / short <= 2)})`);
const began = performance.now();
const { items } = sides[1].chat.explain().report;
console.log(`A report of ${items.length} candidates: ${Math.round(performance.now() - began)} ms`);
for (const { chat } of sides) await chat.close();
