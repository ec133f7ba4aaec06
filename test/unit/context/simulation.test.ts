import assert from 'node:assert/strict';
import { find } from '../../../src/context/report/search';
import { assertValid, conversation, isExtension, wholeText } from '../../support/conversation';
import { CONSTRAINTS, simulateTurn, sourceFile } from '../../support/simulation';

const TURNS = 31;

function assertFits(chat, { request, tokens }) {
  assertValid(request);
  assert.ok(tokens + request.maxOutputTokens <= chat.window, `${tokens} + ${request.maxOutputTokens}`);
  assert.ok(request.maxOutputTokens >= 1024);
}

describe('a simulated history of 200K tokens', () => {
  for (const window of [8_192, 32_000, 64_000]) {
    for (const way of ['at once', 'step by step']) {
      it(`is built into ${window} tokens ${way}, and the report explains each missing fact`, async () => {
        const stepwise = way === 'step by step';
        const chat = conversation({
          window: stepwise ? window : 1_000_000,
          summary: stepwise ? undefined : 'Work went on.',
        });
        const facts = [];
        for (let turn = 1; turn <= TURNS; turn++) {
          facts.push(...(await simulateTurn(chat, turn, async () => stepwise && assertFits(chat, await chat.build()))));
        }
        chat.window = window;
        chat.say('为什么最后一个测试失败？');
        const built = await chat.build();

        assertFits(chat, built);
        const sent = wholeText(built.request);
        for (const constraint of CONSTRAINTS) assert.ok(sent.includes(constraint), constraint);
        assert.ok(sent.includes('为什么最后一个测试失败？'));
        assert.match(sent, new RegExp(`● cart › applies discount ${TURNS}\\b[^]*"total": 90[^]*cart.test.js:4:103`));

        const explained = chat.explain();
        assert.ok(explained.report.items.reduce((sum, item) => sum + item.tokensBefore, 0) > 200_000);
        const missing = facts.filter((fact) => !sent.includes(fact));
        assert.ok(missing.length > facts.length / 2);
        for (const fact of facts) {
          const { status, answer } = find(chat.log, explained, fact);
          if (missing.includes(fact)) assert.match(answer, /^Dropped at step \d+, from .+\. \S.+\.$/, fact);
          else assert.ok(status === 'full' || status === 'part', fact);
        }
        await chat.close();
      });
    }
  }

  for (const [name, turnOf] of [
    ['one turn of 200 steps', (step) => step === 0],
    ['200 turns', () => true],
  ]) {
    it(`fits ${name} in 32K, with nine requests in ten extending the one before`, async () => {
      const chat = conversation({ summary: 'The files were read in order.' });
      let [earlier, extended] = [undefined, 0];
      for (let step = 0; step < 200; step++) {
        if (turnOf(step)) chat.say(step ? `Now file ${step}.` : `Read every file. ${CONSTRAINTS[2]}`);
        const built = await chat.build();
        assertFits(chat, built);
        assert.ok(wholeText(built.request).includes(CONSTRAINTS[2]));
        if (step) assert.ok(wholeText(built.request).includes(`MARK_${step - 1}_END`));
        if (earlier && isExtension(built.request, earlier)) extended++;
        earlier = built.request;
        await chat.reply('', [chat.read(`src/file${step}.js`, sourceFile(step, 70, `MARK_${step}_END`))]);
      }
      assert.equal(extended, 199 - chat.events('context_shrunk').length);
      assert.ok(extended / 199 >= 0.9, `${extended} of 199`);
      await chat.close();
    });
  }
});
