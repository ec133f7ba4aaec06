import assert from 'node:assert/strict';
import { userMessage } from '../../src/common/messages';
import { nonAnswerOf } from '../../src/runtime/non-answer';

const TOOLS = new Set(['read_file', 'write_file']);
const JSON_CALL = '{"name": "read_file", "arguments": {"path": "a"}}';
const XML = '<function=read_file><parameter=path>a</parameter></function>';
const fence = (text, language = '') => `\`\`\`${language}\n${text}\n\`\`\``;

function judge(text, { reasoning = '', read = 'Go' } = {}) {
  const parts = [
    { type: 'reasoning', text: reasoning },
    { type: 'text', text },
  ];
  return nonAnswerOf({ message: { role: 'assistant', parts }, finish: 'complete' }, [userMessage(read)], TOOLS);
}

// The shapes are those that SGLang's parsers (sglang/srt/function_call) take from each family of models.
const MARKUP = {
  Hermes: `<tool_call>\n${JSON_CALL}\n</tool_call>`,
  SmolLM: `<tool_call>[${JSON_CALL}]</tool_call>`,
  'Qwen Coder': `<tool_call>\n<function=read_file>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>`,
  'Qwen Coder without its outer tag': XML,
  'Llama 3.1': '<function=read_file>{"path": "a"}</function>',
  'Llama 3.2': '<|python_tag|>{"name": "read_file", "parameters": {"path": "a"}}',
  Mistral: `[TOOL_CALLS] [${JSON_CALL}]`,
  Devstral: '[TOOL_CALLS]read_file[ARGS]{"path": "a"}',
  'DeepSeek 3': `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read_file\n${fence('{"path": "a"}', 'json')}<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  'DeepSeek 3.1':
    '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read_file<｜tool▁sep｜>{"path": "a"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>',
  'DeepSeek 3.2':
    '<｜DSML｜function_calls>\n<｜DSML｜invoke name="read_file">\n<｜DSML｜parameter name="path" string="true">a</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls>',
  Kimi: '<|tool_calls_section_begin|><|tool_call_begin|>functions.read_file:0<|tool_call_argument_begin|>{"path": "a"}<|tool_call_end|><|tool_calls_section_end|>',
  GLM: '<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>',
  Gemma: '<|tool_call>call:read_file{path:<|"|>a<|"|>}<tool_call|>',
  MiniMax:
    '<minimax:tool_call>\n<invoke name="read_file">\n<parameter name="path">a</parameter>\n</invoke>\n</minimax:tool_call>',
  harmony:
    '<|start|>assistant<|channel|>commentary to=functions.read_file <|constrain|>json<|message|>{"path": "a"}<|call|>',
  'harmony without its tokens': 'assistantcommentary to=functions.read_file json{"path": "a"}',
  Anthropic:
    '<function_calls>\n<invoke name="read_file">\n<parameter name="path">a</parameter>\n</invoke>\n</function_calls>',
};
const PLAIN = {
  JSON: JSON_CALL,
  'a list': JSON.stringify([JSON.parse(JSON_CALL)], null, 2),
  'an envelope': `{"tool_calls": [{"id": "c1", "type": "function", "function": ${JSON_CALL}}]}`,
  'the name last': '{"arguments": {"path": "a"}, "name": "read_file"}',
  'fenced JSON': fence(JSON_CALL, 'json'),
  Python: '[read_file(path="a")]',
  'a tag for the tool': '<read_file>\n<path>a</path>\n</read_file>',
};

describe('a reply that is no answer', () => {
  for (const [dialect, call] of Object.entries({ ...MARKUP, ...PLAIN })) {
    it(`has a call written as text: ${dialect}`, () => {
      for (const text of [call, `First, the file.\n\n${call}\n`, `Let me see what it looks like.\n${call}\n\nDone.`]) {
        assert.equal(judge(text), 'call-in-text', text);
        assert.equal(judge(text.replaceAll('\n', '\r\n')), 'call-in-text', text);
      }
    });
  }

  it('has markup after a sentence, before a made-up result, or at the end of its reasoning', () => {
    for (const call of Object.values(MARKUP)) {
      assert.equal(judge(`Reading it.${call}`), 'call-in-text', call);
      assert.equal(judge(`${call}\nThe file is fixed.`), 'call-in-text', call);
      for (const text of ['', 'Done.']) assert.equal(judge(text, { reasoning: `Hm.\n${call}` }), 'call-in-reasoning');
    }
  });

  it('has a call that is broken, fenced whole, of no known tool, or full of Markdown', () => {
    for (const text of [
      '<tool_call>\n{"name": "read_file", "argu',
      '<tool_call>',
      '{"path": "a"}\n</tool_call>',
      fence(XML, 'xml'),
      '<function=bash><parameter=command>ls</parameter></function>',
      `Now the page.<function=write_file><parameter=content># A\n\n${fence('`a`')}\n</parameter></function>`,
    ]) {
      assert.equal(judge(text), 'call-in-text', text);
    }
  });

  it('is empty, whatever it thought', () => {
    for (const text of ['', ' \n', '\u200b', '<|im_end|>', '</think>']) {
      assert.equal(judge(text, { reasoning: 'I should read it.' }), 'empty');
    }
  });
});

describe('an answer that quotes a call', () => {
  it('is an answer', () => {
    for (const text of [
      ...Object.values(MARKUP).flatMap((call) => [
        `The parser takes this:\n\n~~~\n${call}\n~~~`,
        `The parser takes this:\n\n${call.replace(/^/gm, '> ')}`,
        `It failed on \`${call.replace(/[\n`]/g, '')}\``,
      ]),
      `The log has ${XML} in its third line.`,
      `A call looks like this:\n${XML}`,
      `Let me show an example:\n${fence(JSON_CALL, 'json')}`,
      `The request has\n${fence(JSON_CALL, 'json')}\nand the server refuses it.`,
      '<tool_call> is the tag that Qwen uses, and [TOOL_CALLS] is the one of Mistral.',
      'read_file(path="a") returns the text.',
      '{"name": "get_weather", "arguments": {"city": "Oslo"}}',
      '{"name": "read_file", "parameters": {"type": "object", "properties": {}}}',
      fence('<function=get_weather><parameter=city>Oslo</parameter></function>'),
      `I'll leave you the test:\n${fence(`const reply = '${XML}';`, 'js')}`,
      '42',
    ]) {
      assert.equal(judge(text), undefined, text);
    }
  });

  it('may repeat what the model has read', () => {
    assert.equal(judge(MARKUP.Hermes, { read: `1\t<tool_call>\n2\t${JSON_CALL}\n3\t</tool_call>` }), undefined);
    assert.equal(judge(fence(JSON_CALL), { read: `Repeat ${JSON_CALL}` }), undefined);
  });

  it('may have drafted one while it reasoned', () => {
    assert.equal(judge('It is 4.', { reasoning: `I could use ${XML}, but I know this.` }), undefined);
  });
});
