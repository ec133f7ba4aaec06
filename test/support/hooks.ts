/** A `hooks` value with one group. A handler that is a text is its command. */
export const on = (event, matcher, ...handlers) => ({
  [event]: [
    {
      matcher,
      hooks: handlers.map((handler) => ({
        type: 'command',
        ...(typeof handler === 'string' ? { command: handler } : handler),
      })),
    },
  ],
});

/** The workspace's `.claude/settings.json`, with these values of `on`. */
export const claudeSettings = (...events) => ({
  '.claude/settings.json': JSON.stringify({ hooks: Object.assign({}, ...events) }, null, 2),
});

/** A command that prints this answer. */
export const answering = (answer) => `echo '${JSON.stringify(answer)}'`;
