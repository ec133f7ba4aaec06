import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { ImagePart } from '../../protocol/messages';
import { t } from '../l10n';
import { Button } from './controls';
import { post, useMessages } from './host';

const TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];
const MAX_BYTES = 5_000_000;

interface Images {
  list: JSX.Element | false;
  paste: (event: ClipboardEvent) => void;
  /** Hands the images over, and empties the list. */
  take: () => ImagePart[];
}

/** The images pasted into the message box. The host keeps a copy, since a hidden view is destroyed. */
export function useImages(): Images {
  const [images, setImages] = useState<ImagePart[]>([]);
  const [problem, setProblem] = useState('');
  const latest = useRef(images);
  const show = (next: ImagePart[]): void => setImages((latest.current = next));
  const change = (next: ImagePart[]): void => {
    show(next);
    post({ type: 'pasted', images: next });
  };
  useMessages((message) => {
    if (message.type === 'images') show(message.images);
  });

  const add = (file: File): void => {
    const reader = new FileReader();
    reader.onerror = () => setProblem(t('{0} cannot be read.', file.name));
    reader.onload = () => {
      const data = (reader.result as string).replace(/^[^,]*,/, '');
      change([...latest.current, { type: 'image', mediaType: file.type, data }]);
    };
    reader.readAsDataURL(file);
  };

  return {
    paste({ clipboardData }) {
      setProblem('');
      for (const file of clipboardData?.files ?? []) {
        if (!TYPES.includes(file.type)) setProblem(t('{0} is not a PNG, JPEG, GIF or WebP image.', file.name));
        else if (file.size > MAX_BYTES) setProblem(t('{0} is over 5 MB.', file.name));
        else add(file);
      }
    },
    take() {
      show([]);
      setProblem('');
      return images;
    },
    list: (images.length > 0 || problem !== '') && (
      <div class="images">
        {images.map((image, index) => (
          <span>
            <img src={`data:${image.mediaType};base64,${image.data}`} alt={t('Pasted image {0}', index + 1)} />
            <Button
              look="icon"
              icon="close"
              label={t('Remove the image')}
              onClick={() => change(images.toSpliced(index, 1))}
            />
          </span>
        ))}
        {problem && <span role="alert">{problem}</span>}
      </div>
    ),
  };
}
