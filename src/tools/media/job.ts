// What `read.ts` and its worker say to each other.

export interface MediaJob {
  kind: 'image' | 'pdf';
  bytes: Uint8Array;
  /** The first page of a PDF, or part of a tall image, counted from 1. */
  from: number;
  /** The most pages or parts to give. */
  count: number;
  maxPictures: number;
  /** For each picture. */
  maxPixels: number;
  /** No page is added that would take the text past this. */
  maxCharacters: number;
}

/** An image that every provider takes as it is. `data` is base64. */
export interface Picture {
  mediaType: string;
  data: string;
  width: number;
  height: number;
}

/** A PDF's page or an image's part. A blank page has neither text nor picture. */
export interface Page {
  text: string;
  picture?: Picture;
  /** Of a part: the rows of the original that it shows, from 0 and without the last. */
  rows?: [number, number];
}

export interface Pages {
  pages: Page[];
  total: number;
  /** The text of the pages before and after, in which a secret on these pages may begin or end. */
  around?: [string, string];
}

export type MediaAnswer = Pages | { problem: 'password' | 'damaged' };
