// Images, PDFs and notebooks for tests.
import { PhotonImage } from '@silvia-odwyer/photon-node';

/** Red above, and blue in the lower half. */
export function picture(width, height, format = 'png') {
  const pixels = new Uint32Array(width * height).fill(0xff0000ff).fill(0xffff0000, (width * height) / 2);
  const image = new PhotonImage(new Uint8Array(pixels.buffer), width, height);
  return Buffer.from(format === 'png' ? image.get_bytes() : image.get_bytes_jpeg(90));
}

/** An image's size, and the colours of its first and last pixel. */
export function describePicture(bytes) {
  const image = PhotonImage.new_from_byteslice(bytes);
  const pixels = image.get_raw_pixels();
  const colour = (at) => (pixels.at(at) > 128 ? 'red' : 'blue');
  return `${image.get_width()}x${image.get_height()} ${colour(0)} ${colour(-4)}`;
}

export const pageOf = (...lines) => `BT /F 9 Tf 12 TL 20 700 Td ${lines.map((line) => `(${line}) '`).join(' ')} ET`;

/** Each page is a content stream. `/C` is a Chinese font that is not embedded. */
export function pdf(pages, trailer = '') {
  const system = '/CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 2 >>';
  const fonts = `/F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>
    /C << /Type /Font /Subtype /Type0 /BaseFont /STSong-Light /Encoding /GBK-EUC-H
    /DescendantFonts [<< /Type /Font /Subtype /CIDFontType0 /BaseFont /STSong-Light ${system} >>] >>`;
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, index) => `${3 + 2 * index} 0 R`).join(' ')}] >>`,
    ...pages.flatMap((content, index) => [
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Resources << /Font << ${fonts} >> >> /Contents ${4 + 2 * index} 0 R >>`,
      `<< /Length ${content.length} >>\nstream\n${content}\nendstream`,
    ]),
  ];
  const body = objects.map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`).join('');
  return `%PDF-1.4\n${body}trailer\n<< /Root 1 0 R ${trailer} >>\n%%EOF\n`;
}

const linesOf = (text) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
export const printed = (text) => ({ name: 'stdout', output_type: 'stream', text: linesOf(text) });
export const code = (source, ...outputs) => ({
  cell_type: 'code',
  execution_count: 1,
  metadata: {},
  outputs,
  source: linesOf(source),
});
export const markdown = (source) => ({ cell_type: 'markdown', metadata: {}, source: linesOf(source) });

/** As Jupyter writes it. */
export function notebook(cells, metadata = { kernelspec: { display_name: 'Python 3', name: 'python3' } }) {
  return `${JSON.stringify({ cells, metadata, nbformat: 4, nbformat_minor: 4 }, undefined, 1)}\n`;
}
