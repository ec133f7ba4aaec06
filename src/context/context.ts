import type { Context } from '../protocol/context';
import type { Environment } from '../protocol/environment';
import { standing } from '../protocol/events';
import type { Journal } from '../protocol/journal';
import { callsOf, type Message } from '../protocol/messages';
import { systemText } from './system-text';

export function createContext(host: Environment, journal: Journal): Context {
  const made = new Map<number, Message>();
  return {
    tools: [],
    guards: () => [],
    admit: (_call, result) => Promise.resolve(result),
    build({ exposures, maxOutputTokens }) {
      const names = new Map<string, string>();
      const messages: Message[] = [];
      const held: Message[] = [];
      for (const event of standing(journal.events)) {
        const once = (message: Message): Message => made.get(event.seq) ?? (made.set(event.seq, message), message);
        if (event.type === 'user_message') held.push(once({ role: 'user', parts: event.parts }));
        else if (event.type === 'notice' && event.to !== 'user') {
          held.push(once({ role: 'user', parts: [{ type: 'text', text: `<belay>${event.text}</belay>` }] }));
        } else if (event.type === 'assistant_message') {
          messages.push(event.message);
          for (const call of callsOf(event.message)) names.set(call.id, call.name);
        } else if (event.type === 'call_finished') {
          const { callId, result } = event;
          const name = names.get(callId) ?? '';
          messages.push(once({ role: 'tool', callId, name, parts: result.parts, isError: !!result.error }));
          names.delete(callId);
        }
        if (!names.size) messages.push(...held.splice(0));
      }
      const tools = exposures
        .filter(({ state }) => state === 'active')
        .map(({ tool }) => ({ name: tool.id, description: tool.description, schema: tool.schema }));
      const request = { system: systemText(host.roots, process.platform), messages, tools, maxOutputTokens };
      return Promise.resolve({ kind: 'built', request, tokens: Math.ceil(JSON.stringify(request).length / 4) });
    },
  };
}
