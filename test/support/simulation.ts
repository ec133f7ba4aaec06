// A long piece of work in English and Chinese, with logs, large files, and constraints and facts planted along the way.
import fs from 'node:fs';
import path from 'node:path';
import { success } from '../../src/common/results';
import { REPOSITORY } from './folders';

const jest = fs.readFileSync(path.join(REPOSITORY, 'test/unit/context/fixtures/logs/jest.txt'), 'utf8');

export const CONSTRAINTS = [
  'Never touch migrations/, whatever the tests say.',
  '不要修改 vendor 目录下的任何文件。',
  'The public API is frozen until the March release.',
  '金额一律以分为单位。',
];
/** About what one call of `simulateTurn` adds. */
export const TURN_TOKENS = 6_600;

const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join('\n');

/** About 22 tokens a line. */
export function sourceFile(id, count, fact = '') {
  const body = (index) =>
    index % 4 === 0
      ? `export function step${id}_${index}(order) {`
      : [
          `  const total = order.items.reduce((sum, item) => sum + item.price * ${index}, 0);`,
          `  // 计算订单 ${index} 的折扣，并按照地区的税率取整`,
          '  return Math.round(total); }',
        ][(index % 4) - 1];
  return lines(count, (index) => (fact && index === count - 3 ? `  // ${fact}` : body(index)));
}

/** One turn of six steps. `before` runs where the loop would build a request. Returns the facts that it planted. */
export async function simulateTurn(chat, turn, before = async () => {}) {
  const facts = [
    `the ledger of shop ${turn} closes at ${turn}:45`,
    `仓库 ${turn} 的编号是 WH-${turn * 7}`,
    `retry limit ${turn}x${turn * 3}`,
  ];
  const task =
    turn % 2 ? `Make the totals of module ${turn} match the invoice.` : `请修复第 ${turn} 个模块的折扣计算。`;
  chat.say([task, turn % 3 === 2 ? CONSTRAINTS[(turn - 2) / 3] : ''].filter(Boolean).join(' '));
  const matches = lines(30, (index) => `src/module${index}.js:${turn + index}:  const discount = rates[${index}];`);
  const steps = [
    [
      '',
      [
        {
          name: 'search_code',
          args: { pattern: `discount${turn}` },
          result: success(matches, { kind: 'search', matches: 30 }),
        },
      ],
    ],
    [
      'I will read both files.',
      [
        chat.read(`src/module${turn}.js`, sourceFile(turn, 160, facts[0])),
        chat.read(`src/rates${turn}.js`, sourceFile(turn, 40, facts[1])),
      ],
    ],
    [
      '',
      [
        chat.run(
          `npm test -- module${turn}`,
          `${jest.replace('loading fixture 7\n', `${facts[2]}\n`).replaceAll('applies the discount', `applies discount ${turn}`)}`,
          1,
        ),
      ],
    ],
    ['折扣被重复计算了，我来修改。', [chat.write(`src/discount${turn}.js`, sourceFile(turn, 40))]],
    ['', [chat.run(`npm run lint -- module${turn}`, 'No problems.')]],
    [`Module ${turn} now rounds once, after the discount. One test still fails.`, []],
  ];
  for (const [words, actions] of steps) {
    await before();
    await chat.reply(words, actions);
  }
  return facts;
}
