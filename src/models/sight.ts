// Images that a provider refuses become notes, so that one in the history cannot fail every later request.
import { cached } from '../common/collections';
import { textPart } from '../common/messages';
import type { ImagePart, Message, Part } from '../protocol/messages';
import type { Reply } from '../protocol/model';
import { IMAGES_REFUSED, NO_IMAGE } from './adapter';

const REFUSED_IMAGE = '[An image is left out here: the provider refused it.]';
const NO_VISION = /\bsupport(s|ed)?\b|unknown variant|mmproj|multi.?modal|missing data|be a (valid )?string/i;
const ONE_IMAGE = /\b(format|size|large|dimensions?|exceeds?|at most|up to|maximum|too many)\b/i;

/** What one model is known to refuse. */
export class Sight {
  blind = false;
  readonly refused = new WeakSet<Part>();
  /** A message that has lost images keeps its identity from one request to the next, as the encoders' caches need. */
  readonly noted = new WeakMap<Message, Map<string, Message>>();
}

/** One request's tries. What they leave out counts as refused only once the provider has answered without it. */
export class ImageTrial {
  private blind: boolean;
  private readonly suspects = new Set<Part>();

  constructor(
    private readonly sight: Sight,
    private readonly given: readonly Message[],
  ) {
    this.blind = sight.blind;
  }

  messages(): Message[] {
    const note = textPart(this.blind ? NO_IMAGE : REFUSED_IMAGE);
    return this.given.map((message) => {
      if (message.role === 'assistant' || !message.parts.some(this.isLeftOut)) return message;
      const versions = cached(this.sight.noted, message, () => new Map<string, Message>());
      return cached(versions, `${this.blind} ${message.parts.map(this.isLeftOut).join()}`, () => ({
        ...message,
        parts: message.parts.map((part) => (this.isLeftOut(part) ? note : part)),
      }));
    });
  }

  /**
   * Leaves out more, for a refusal that speaks of images. Some providers take only a few in a request, so the newest
   * stay longest. False when there is nothing to try.
   */
  adapt(refusal: string): boolean {
    if (!IMAGES_REFUSED.test(refusal)) return false;
    if (NO_VISION.test(refusal) && !ONE_IMAGE.test(refusal)) return this.leaveAllOut(refusal);
    const sent = this.sent();
    for (const image of sent.slice(0, Math.ceil(sent.length / 2))) this.suspects.add(image);
    return sent.length > 0;
  }

  /** The last resort, since some refusals of an image name only the shape of a message. */
  leaveAllOut(refusal: string): boolean {
    const sent = this.sent();
    for (const image of sent) this.suspects.add(image);
    if (sent.length && NO_VISION.test(refusal)) this.blind = true;
    return sent.length > 0;
  }

  answered(): Pick<Reply, 'unseen'> {
    this.sight.blind ||= this.blind;
    for (const image of this.suspects) this.sight.refused.add(image);
    return unseenIn(this.given, this.isLeftOut);
  }

  private readonly isLeftOut = (part: Part): boolean =>
    part.type === 'image' && (this.blind || this.suspects.has(part) || this.sight.refused.has(part));

  private sent(): ImagePart[] {
    const images = this.given.flatMap(({ parts }) => parts.filter((part) => part.type === 'image'));
    return images.filter((image) => !this.isLeftOut(image));
  }
}

/** The calls of the latest step whose results had an image left out. */
export function unseenIn(messages: readonly Message[], isLeftOut: (part: Part) => boolean): Pick<Reply, 'unseen'> {
  const unseen = messages
    .slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)
    .flatMap((message) => (message.role === 'tool' && message.parts.some(isLeftOut) ? [message.callId] : []));
  return unseen.length ? { unseen } : {};
}
