import assert from 'node:assert/strict';
import { Transcript } from '../../src/conversation/view/transcript';
import { describePicture, pageOf, pdf, picture } from '../support/media';
import { call, scenario } from '../support/scenario';
import { read, run, staged } from '../support/staging';

const SHOT = picture(320, 200);
const imagesIn = ({ messages }) =>
  messages
    .flatMap(({ content }) => (Array.isArray(content) ? content : []))
    .flatMap(({ image_url }) => (image_url ? [Buffer.from(image_url.url.split(',')[1], 'base64')] : []));
const refuse = (message) => (_, response) => void response.writeHead(400).end(JSON.stringify({ error: { message } }));

async function reading(files, calls, options) {
  const s = await scenario({ files, options, replies: [calls.map((args) => call('read_file', args)), 'Done.'] });
  await s.send('look');
  return { texts: s.model.results(), images: imagesIn(s.model.requests.at(-1)) };
}

describe('read_file on an image', () => {
  it('shows what a command wrote to the scratch folder or the staged files', async () => {
    const s = await staged({ files: { shot: SHOT } });
    const results = await s.act(run('cp shot /tmp/shot.png && cp shot new.png'), [
      read('/tmp/shot.png'),
      read('new.png'),
    ]);
    assert.deepEqual(results, Array(2).fill('[An image of 320×200 pixels.]'));
    assert.deepEqual(imagesIn(s.model.requests.at(-1)), [SHOT, SHOT]);
  });

  it('scales a large one, turns a photograph upright, and gives a tall one in parts', async () => {
    const exif = Buffer.from('ffe100224578696600004d4d002a00000008000101120003000000010006000000000000', 'hex');
    const jpeg = picture(64, 32, 'jpeg');
    const files = {
      'wide.png': picture(3136, 100),
      photo: Buffer.concat([jpeg.subarray(0, 2), exif, jpeg.subarray(2)]),
      'page.png': picture(100, 8000),
    };
    const calls = [
      { path: 'wide.png' },
      { path: 'photo' },
      { path: 'page.png', limit: 1 },
      { path: 'page.png', offset: 6 },
    ];
    const { texts, images } = await reading(files, calls);
    assert.deepEqual(images.map(describePicture), [
      '1568x50 red blue',
      '32x64 blue red',
      '100x1568 red red',
      '100x360 blue blue',
    ]);
    assert.equal(texts[0], '[An image of 3136×100 pixels, shown at 1568×50.]');
    assert.match(texts[3], /^\[Part 6: rows 7640-8000 of .*\n\[Parts 6-6 of 6; offset and limit count parts\.\]$/);
  });

  it('makes it fit a small window', async () => {
    const { images } = await reading({ 'a.jpg': picture(1200, 900, 'jpeg') }, [{ path: 'a.jpg' }], {
      'context-window': '7000',
    });
    assert.deepEqual(images.map(describePicture), ['1079x809 red blue']);
  });

  it('sends nothing of one that is damaged, huge or really text', async () => {
    const huge = Buffer.from(SHOT);
    huge.writeUInt32BE(1_000_000, 16);
    const files = { 'cut.png': SHOT.subarray(0, 100), 'huge.png': huge, 'lfs.png': 'version 1\n', 'a.svg': '<svg/>' };
    const { texts, images } = await reading(
      files,
      Object.keys(files).map((path) => ({ path })),
    );
    assert.deepEqual(images, []);
    assert.deepEqual(texts, [
      'Error (damaged_file): cut.png begins as an image, but is damaged or incomplete.',
      'Error (file_too_large): huge.png has 1000000×200 pixels. The limit is 120 million.',
      '1\tversion 1',
      '1\t<svg/>',
    ]);
  });

  it('stores it once, and lets it go when the window is full', async () => {
    const files = { 'a.png': picture(1200, 900) };
    const replies = [...[1, 2, 3, 4, 5, 6, 7, 8].map((limit) => call('read_file', { path: 'a.png', limit })), 'Done.'];
    const s = await scenario({ files, replies, options: { 'context-window': '14000' } });
    assert.equal((await s.send('look')).kind, 'completed');
    assert.ok(s.events('context_shrunk').length > 0);
    const counts = s.model.requests.slice(1).map((request) => imagesIn(request).length);
    assert.ok(
      counts.every((count) => count >= 1 && count < 8),
      counts.join(),
    );
    const holders = s.log.events.filter((event) => JSON.stringify(event).includes('iVBORw0KGgo'));
    assert.deepEqual(holders, s.events('call_finished'));
  });

  for (const [message, note] of [
    ['This model does not support image input', 'this model takes none'],
    ['messages[4].content must be a string', 'this model takes none'],
    ['Could not process image', 'the provider refused it'],
    ['Bad request', 'the provider refused it'],
  ]) {
    it(`goes on with a note after "${message}"`, async () => {
      const replies = [read('a.png'), refuse(message), 'Done.', 'Again.'];
      const s = await scenario({ files: { 'a.png': SHOT }, replies });
      assert.deepEqual([(await s.send('look')).kind, (await s.send('more')).kind], ['completed', 'completed']);
      assert.deepEqual(imagesIn(s.model.requests.at(-1)), []);
      assert.deepEqual(s.model.results(), [`[An image of 320×200 pixels.]\n[An image is left out here: ${note}.]`]);
      assert.equal(new Transcript(s.log.events).items.find(({ kind }) => kind === 'call').unseen, true);
    });
  }

  it('keeps the newest where a provider takes only one, and all after a refusal that had another cause', async () => {
    const other = picture(20, 10);
    const replies = [
      read('a.png'),
      refuse('Bad'),
      refuse('Bad'),
      read('b.png'),
      refuse('At most 1 image(s) may be provided'),
      'Done.',
    ];
    const s = await scenario({ files: { 'a.png': SHOT, 'b.png': other }, replies });
    assert.deepEqual([(await s.send('look')).kind, (await s.send('more')).kind], ['failed', 'completed']);
    assert.deepEqual(s.model.requests.slice(-3).map(imagesIn), [[SHOT], [SHOT, other], [other]]);
  });

  it('reaches a server that takes no user message after a result', async () => {
    const replies = [read('a.png'), refuse("Unexpected role 'user' after role 'tool'"), 'Done.'];
    const s = await scenario({ files: { 'a.png': SHOT }, replies });
    await s.send('look');
    const request = s.model.requests.at(-1);
    assert.deepEqual(
      request.messages.slice(-3).map(({ role }) => role),
      ['tool', 'assistant', 'user'],
    );
    assert.deepEqual(imagesIn(request), [SHOT]);
  });
});

describe('read_file on a PDF', () => {
  it('gives text by pages, and a page without text as an image', async () => {
    const files = {
      'a.pdf': pdf([
        pageOf('One', 'Two'),
        'BT /C 9 Tf 20 700 Td <c4e3bac3> Tj ET',
        '',
        '1 0 0 rg 0 400 600 400 re f 0 0 1 rg 0 0 600 400 re f',
      ]),
    };
    const calls = [
      { path: 'a.pdf', limit: 3 },
      { path: 'a.pdf', offset: 4 },
      { path: 'a.pdf', offset: 5 },
    ];
    const { texts, images } = await reading(files, calls);
    assert.deepEqual(texts, [
      '[Page 1]\nOne\nTwo\n[Page 2]\n你好\n[Page 3 is blank.]\n[Pages 1-3 of 4; offset and limit count pages.]',
      '[Page 4 has no text, as in a scan, and is given as an image.]\n[Pages 4-4 of 4; offset and limit count pages.]',
      'Error (out_of_range): a.pdf has 4 pages.',
    ]);
    assert.deepEqual(images.map(describePicture), ['948x1264 red blue']);
  });

  it('masks a key that began on the page before', async () => {
    const body = 'MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj';
    const pages = [
      pageOf('-----BEGIN PRIVATE KEY-----', body),
      pageOf(body),
      pageOf(body, '-----END PRIVATE KEY-----'),
    ];
    const { texts } = await reading({ 'a.pdf': pdf(pages) }, [{ path: 'a.pdf', offset: 2, limit: 1 }]);
    assert.match(texts[0], /^\[Page 2\]\n\[REDACTED:\w+\]\n\[Pages 2-2/);
  });

  it('says that one is encrypted or damaged', async () => {
    const lock = `/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <${'ab'.repeat(32)}> /U <${'cd'.repeat(32)}> >>`;
    const files = { 'locked.pdf': pdf([pageOf('One')], lock), 'cut.pdf': '%PDF-1.4\n1 0 obj' };
    assert.deepEqual((await reading(files, [{ path: 'locked.pdf' }, { path: 'cut.pdf' }])).texts, [
      'Error (encrypted_file): locked.pdf is a PDF that needs a password.',
      'Error (damaged_file): cut.pdf begins as a PDF, but is damaged or incomplete.',
    ]);
  });
});
