// Finds a tool call that a model wrote as text. That happens when its server has no parser for the model's own markup,
// or the model strays from it. The call is only recognised, and never parsed or run.

/** How the call begins in each family of models. A tag alone is not enough, since an answer may mention it. */
const MARKUP = anyOf([
  // Hermes and Qwen (JSON), Qwen Coder and MiniMax (XML), GLM (a name, then tags), and their variants.
  /<[\w:]{0,20}(?:tool|function)_(?:calls?|use)>\s*(?:[[{<]|[\w.-]+\s*[\n<({]|$)/,
  // Qwen Coder without its outer tag, and Llama 3.1.
  /<function=[\w.-]+>/,
  // Anthropic's XML, and DeepSeek 3.2.
  /<(?:\w+:|[|｜]DSML[|｜])?(?:invoke|function) name="[\w.-]+">/,
  // The special tokens of DeepSeek, Kimi, Gemma, Llama, LFM and Command.
  /<[|｜](?:tool[_▁]calls?(?:[_▁](?:section|begin|start)){0,2}|python_tag|python_start|START_ACTION)[|｜]?>\s*(?:[[{<]|[\w.]+[<:(])/,
  /<\|open\|>call tool="/,
  // Mistral.
  /\[TOOL_CALLS\]\s*(?:\[|[\w.-]+[[{])/,
  // The harmony format of gpt-oss, whole or with its special tokens stripped.
  /(?:<\|start\|>)?(?:assistant ?)?(?:<\|channel\|>)?(?:commentary |analysis )?to=functions\.[\w.-]+/,
  // What is left when the server took the opening tag away.
  /^<\/[\w:]{0,20}tool_call>/,
]);

/** Shapes that ordinary code and data have too, so they count only with the name of a tool. The one group is that name. */
const PLAIN = anyOf([
  // JSON, also in a list or in OpenAI's envelope.
  /(?:\[\s*)?\{\s*(?:"(?:id|type)":\s*"[\w-]*",\s*|"(?:function|function_call|tool_calls?)":\s*\[?\s*\{\s*){0,4}"(?:name|tool|tool_name|function|action)":\s*"(?:functions\.)?([\w.-]+)",\s*"(?:arguments|parameters|args|input|action_input)":(?!\s*\{\s*"type":\s*"object")/,
  /(?:\[\s*)?\{\s*"(?:arguments|parameters)":\s*\{.{0,2000}?\},\s*"name":\s*"([\w.-]+)"/,
  // The Python of Llama 3.2 and 4.
  /^\[?(?:functions\.)?([\w.-]+)\((?:\w+=|\{|\)).*\)\]?$/,
  // A tag for the tool, and one inside it for each argument.
  /<([\w.-]+)>\s*<\w+>/,
]);

/** How a text ends when a call is the last thing in it. */
const CLOSED = /(?:<\/[^<>\n]{1,40}>|[|｜]>|[})]\s*\]?)$/;
/** Words before a call that say it is being made, and words that say it is only being shown. */
const ANNOUNCED =
  /\b(?:let me|let['’]s|I['’]ll|I will|I need to|I['’]m going to) (?!show|explain|give|illustrate|quote)|让我|我来|我将/i;
const SHOWN =
  /\b(?:examples?|for instance|such as|looks? like|like (?:this|so)|format|syntax|written|would|contains|says|quote)\b|例如|示例|格式/i;

/** Fenced code, with its content as the second group, or else a paragraph. */
const BLOCKS =
  /^[ \t]*(`{3,9}|~{3,9})[^`\n]*\n([^]*?)(?:^[ \t]*\1[`~]*[ \t]*$|(?![^]))|^.+(?:\n(?![ \t]*(?:```|~~~)).+)*/gm;
/** Inline code, and the lines of a block quotation. */
const QUOTED = /(?<!`)(`{1,3})[^`\n]+\1|^ {0,3}>.*/gm;
/** How much of the text before a call is read for those words. */
const LEAD_IN = 200;

export interface Surroundings {
  /** The names of the tools that exist. */
  tools: ReadonlySet<string>;
  /** Whether a message from the user or a tool has this text, which the model then only repeats. */
  wasRead: (text: string) => boolean;
}

/** Whether an answer tries to make a call. One that quotes a call, or shows what one looks like, does not. */
export function holdsCall(answer: string, { tools, wasRead }: Surroundings): boolean {
  const text = answer.replaceAll('\r\n', '\n').trim();
  const closed = CLOSED.test(text.slice(-50));
  for (const { 0: block, 2: code, index } of text.matchAll(BLOCKS)) {
    const body = code?.trim() ?? block.replace(QUOTED, (quoted) => '_'.repeat(quoted.length));
    const markup = body.search(MARKUP);
    const at = markup >= 0 ? markup : plainCall(body, tools);
    if (at < 0) continue;
    const [first, last] = [index === 0, index + block.length === text.length];
    let placed;
    if (code === undefined) {
      const beginsLine = /(?:^|\n)[ \t]*$/.test(body.slice(Math.max(0, at - LEAD_IN), at));
      // A model may go on after its markup, and make up the result.
      placed = markup >= 0 ? beginsLine || closed : (first && at === 0) || (last && closed);
    } else {
      if (at > 0 || !body.match(/[\w-]+/g)?.some((word) => tools.has(word))) continue;
      // Models put JSON in a fence by habit, but markup only to show it.
      placed = markup >= 0 ? first && last : first || last;
    }
    const start = code === undefined ? index + at : index;
    const leadIn = lastSentence(text.slice(Math.max(0, start - LEAD_IN), start));
    if (ANNOUNCED.test(leadIn)) return true;
    if (placed && !SHOWN.test(leadIn) && !wasRead((code?.trim() ?? block).slice(at))) return true;
  }
  return false;
}

/** Whether reasoning ends in a call's markup. A call earlier in it may be a draft, which the model thought better of. */
export function endsInCall(reasoning: string): boolean {
  const text = reasoning.trim();
  return CLOSED.test(text.slice(-50)) && text.replace(QUOTED, '_').search(MARKUP) >= 0;
}

/** Where the first plain call of one of `tools` begins, or -1. */
function plainCall(text: string, tools: ReadonlySet<string>): number {
  for (const match of text.matchAll(PLAIN)) if (tools.has(match.slice(1).join(''))) return match.index;
  return -1;
}

function lastSentence(text: string): string {
  return (
    text
      .trim()
      .replaceAll('e.g.', 'for example')
      .split(/(?<=[.!?])\s+|\n|(?<=。)(?!$)/)
      .at(-1) ?? ''
  );
}

function anyOf(patterns: readonly RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), 'gm');
}
