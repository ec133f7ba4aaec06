export type Wire = 'chat' | 'responses' | 'anthropic';

/** What is known of a provider before any request. */
export interface Preset {
  id: string;
  label: string;
  wire: Wire;
  /** Absent where every user has a URL of their own. */
  baseUrl?: string;
  /** What a bare host name stands for. The default is `/v1`. */
  path?: string;
  /** The end of a URL of the provider's other API, which people paste from its docs. `path` is tried in its place. */
  native?: RegExp;
  /** The user runs the server, so its URL is asked for and a key is optional. */
  selfHosted?: boolean;
  /** The environment variable that usually holds the key. */
  keyVariable?: string;
  /** The header that takes the bare key, where it is no bearer token. */
  keyHeader?: string;
  /** Assumed when neither the user nor the server names a window. An overflow corrects it. */
  window?: number;
  maxTools?: number;
}

export const OTHER: Preset = {
  id: 'openai-compatible',
  label: 'Other OpenAI-compatible endpoint',
  wire: 'chat',
  selfHosted: true,
  keyVariable: 'OPENAI_API_KEY',
};

/** Ollama's smallest default. It cuts a long prompt without an error, so nothing would correct a larger guess. */
export const OLLAMA_WINDOW = 4096;
/** The name of a model that Ollama passes on to its cloud. */
export const OLLAMA_CLOUD = /[:-]cloud$/i;

const openai = { baseUrl: 'https://api.openai.com/v1', keyVariable: 'OPENAI_API_KEY' };
const local = { wire: 'chat', selfHosted: true } as const;

export const PRESETS: readonly Preset[] = [
  {
    id: 'anthropic',
    label: 'Anthropic',
    wire: 'anthropic',
    baseUrl: 'https://api.anthropic.com/v1',
    keyVariable: 'ANTHROPIC_API_KEY',
    keyHeader: 'x-api-key',
    window: 200_000,
  },
  { id: 'openai-responses', label: 'OpenAI (Responses)', wire: 'responses', ...openai },
  { id: 'openai', label: 'OpenAI (Chat Completions)', wire: 'chat', ...openai },
  {
    id: 'azure',
    label: 'Azure OpenAI',
    wire: 'chat',
    path: '/openai/v1',
    keyVariable: 'AZURE_OPENAI_API_KEY',
    keyHeader: 'api-key',
  },
  {
    id: 'gemini',
    label: 'Google Gemini',
    wire: 'chat',
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta/openai',
    path: '/v1beta/openai',
    native: /\/v1(beta)?(\/models\/[^/]+)?$/,
    keyVariable: 'GEMINI_API_KEY',
    window: 1_000_000,
    maxTools: 512,
  },
  {
    id: 'openrouter',
    label: 'OpenRouter',
    wire: 'chat',
    baseUrl: 'https://openrouter.ai/api/v1',
    path: '/api/v1',
    keyVariable: 'OPENROUTER_API_KEY',
  },
  {
    id: 'deepseek',
    label: 'DeepSeek',
    wire: 'chat',
    baseUrl: 'https://api.deepseek.com/v1',
    keyVariable: 'DEEPSEEK_API_KEY',
  },
  {
    id: 'ollama',
    label: 'Ollama',
    ...local,
    baseUrl: 'http://localhost:11434/v1',
    native: /\/api(\/(chat|generate|tags))?$/,
    keyVariable: 'OLLAMA_API_KEY',
    window: OLLAMA_WINDOW,
  },
  {
    id: 'lmstudio',
    label: 'LM Studio',
    ...local,
    baseUrl: 'http://localhost:1234/v1',
    native: /\/api\/v\d(\/chat)?$/,
    keyVariable: 'LM_API_TOKEN',
  },
  { id: 'llama.cpp', label: 'llama.cpp', ...local, baseUrl: 'http://localhost:8080/v1', keyVariable: 'LLAMA_API_KEY' },
  { id: 'vllm', label: 'vLLM', ...local, baseUrl: 'http://localhost:8000/v1', keyVariable: 'VLLM_API_KEY' },
  OTHER,
];

/** The provider that stands for VS Code's own language models. It has no endpoint, so it is no preset. */
export const VSCODE = 'vscode';

/** No provider means Chat Completions at the user's URL. */
export function presetOf(provider: string | undefined): Preset | undefined {
  return provider ? PRESETS.find(({ id }) => id === provider.toLowerCase()) : OTHER;
}
