// Turns an image of any size into pictures that providers accept and do not scale down further. Runs in the worker.
import { PhotonImage, resize, SamplingFilter } from '@silvia-odwyer/photon-node';
import { imageMeta } from 'image-meta';
import type { MediaJob, Pages, Picture } from './job';

const MAX_SIDE = 1568;
/** Far below any provider's limit for one image, since each request carries all the images of the history. */
const MAX_BYTES = 600_000;
const SENT_AS_IS: Record<string, string | undefined> = { png: 'image/png', jpg: 'image/jpeg' };
/** A taller image, such as a full-page screenshot, would be illegible in one picture. */
const TALL = 1.8;
const PART_WIDTH = 1280;
/** Neighbouring parts share this many rows, so that each line of text is whole in one of them. */
const OVERLAP = 40;

/** The factor by which an image fits one picture. Above 1 where it could be larger. */
export function fittingScale(width: number, height: number, maxPixels: number): number {
  return Math.min(Math.sqrt(maxPixels / (width * height)), MAX_SIDE / width, MAX_SIDE / height);
}

export function imagePages({ bytes, from, count, maxPictures, maxPixels }: MediaJob): Pages {
  const { type = '', orientation = 1 } = imageMeta(bytes);
  // Decoded even when it is sent as it is: a provider would refuse every later request for one damaged image.
  const image = upright(PhotonImage.new_from_byteslice(bytes), orientation);
  const [width, height] = [image.get_width(), image.get_height()];
  const fitting = fittingScale(width, height, maxPixels);
  if (height <= width * TALL || fitting >= 0.75) {
    const mediaType = fitting >= 1 && orientation === 1 && bytes.length <= MAX_BYTES && SENT_AS_IS[type];
    const picture = mediaType
      ? { mediaType, data: Buffer.from(bytes).toString('base64'), width, height }
      : pictureOf(image, fitting);
    return { total: 1, pages: from > 1 ? [] : [{ text: '', picture }] };
  }

  const scale = Math.min(1, PART_WIDTH / width);
  const rows = Math.floor(Math.min(MAX_SIDE, maxPixels / (width * scale)) / scale);
  const stride = rows - Math.min(Math.ceil(OVERLAP / scale), Math.floor(rows / 2));
  const total = 1 + Math.max(0, Math.ceil((height - rows) / stride));
  const pixels = image.get_raw_pixels();
  const pages = Array.from({ length: Math.min(count, maxPictures, total - from + 1) }, (_, index) => {
    const top = (from - 1 + index) * stride;
    const end = Math.min(height, top + rows);
    const part = new PhotonImage(pixels.subarray(top * width * 4, end * width * 4), width, end - top);
    return { text: '', picture: pictureOf(part, scale), rows: [top, end] as [number, number] };
  });
  return { total, pages };
}

/** PNG keeps text sharp. JPEG is for what would be too large as one, such as a photograph. */
export function pictureOf(original: PhotonImage, scale = 1): Picture {
  const scaled = (side: number): number => Math.max(1, Math.floor(side * Math.min(1, scale)));
  const [width, height] = [scaled(original.get_width()), scaled(original.get_height())];
  const image = scale < 1 ? resize(original, width, height, SamplingFilter.CatmullRom) : original;
  const png = image.get_bytes();
  const [mediaType, bytes] =
    png.length <= MAX_BYTES ? ['image/png', png] : ['image/jpeg', onWhite(image).get_bytes_jpeg(80)];
  return { mediaType, data: Buffer.from(bytes).toString('base64'), width, height };
}

/** JPEG has no transparency, and the colour of a transparent pixel is usually black. */
function onWhite(image: PhotonImage): PhotonImage {
  const pixels = image.get_raw_pixels();
  const blended = pixels.map((value, at) => (at % 4 === 3 ? 255 : 255 - ((255 - value) * (pixels[at | 3] ?? 0)) / 255));
  return new PhotonImage(blended, image.get_width(), image.get_height());
}

/** A camera stores its pixels unturned, with an EXIF orientation from 1 to 8, which encoding them anew would drop. */
function upright(image: PhotonImage, orientation: number): PhotonImage {
  if (orientation < 2 || orientation > 8) return image;
  const [width, height] = [image.get_width(), image.get_height()];
  const source = new Uint32Array(image.get_raw_pixels().buffer);
  const turned = new Uint32Array(source.length);
  const [mirrored, flipped] = [[2, 3, 7, 8].includes(orientation), [3, 4, 6, 7].includes(orientation)];
  const swapped = orientation > 4;
  source.forEach((pixel, at) => {
    const [column, row] = [at % width, Math.floor(at / width)];
    const [x, y] = [mirrored ? width - 1 - column : column, flipped ? height - 1 - row : row];
    turned[swapped ? x * height + y : y * width + x] = pixel;
  });
  return new PhotonImage(new Uint8Array(turned.buffer), swapped ? height : width, swapped ? width : height);
}
