import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ImagePart } from '../../protocol/messages';
import type { CallItem } from '../../protocol/panel';
import { t } from '../l10n';
import { post, useMessages } from './host';

/** The images of a call's result, as the model got them. They are fetched once, so no update of the card carries them. */
export function CallImages({ call: { callId, unseen } }: { call: CallItem }): JSX.Element {
  const [images, setImages] = useState<ImagePart[]>([]);
  const [large, setLarge] = useState(false);
  useMessages((message) => {
    if (message.type === 'callImages' && message.callId === callId) setImages(message.images);
  });
  useEffect(() => post({ type: 'callImages', callId }), [callId]);
  return (
    <>
      <button type="button" class="seen" aria-expanded={large} onClick={() => setLarge(!large)}>
        {images.map(({ mediaType, data }, index) => (
          <img src={`data:${mediaType};base64,${data}`} alt={t('Image {0} of the result', index + 1)} />
        ))}
      </button>
      {unseen && <p class="muted">{t('The model did not see this: its provider takes no such image.')}</p>}
    </>
  );
}
