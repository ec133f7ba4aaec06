import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { createRedactor } from '../../../src/policy/redactor';
import { redactData } from '../../../src/runtime/redaction';
import { testEnvironment } from '../../support/environment';
import { REPOSITORY, writeFiles } from '../../support/folders';
import { generated, privateKey, token } from '../../support/secrets';

async function open(options = {}, workspace = undefined) {
  const environment = testEnvironment(options);
  const redactor = createRedactor({ ...environment, workspace });
  await redactor.refresh();
  /** With `#` for each placeholder. */
  const mask = (text) => redactor.redact(text).text.replace(/\[REDACTED:[0-9a-f]{10}\]/g, '#');
  return { ...redactor, mask, environment };
}

const GITHUB = token(['gh', 'p_'], 36);
const RANDOM = generated('value', 32);
const WEAK = ['hunter', '42'].join('');

describe('redaction of logged data', () => {
  it("spares the host's identifiers, but no field of a form, whatever it is called", async () => {
    const redactor = await open();
    const form = (text) => ({ values: { id: text }, requestedSchema: { properties: { path: { default: text } } } });
    assert.deepEqual(redactData(redactor, { path: GITHUB, ...form(GITHUB) }), {
      path: GITHUB,
      ...form(redactor.redact(GITHUB).text),
    });
  });
});

describe('redaction', () => {
  const tokens = {
    'anthropic-key': token(['sk-', 'ant-', 'api03-'], 90),
    'api-key': token(['sk-', 'proj-'], 48),
    'aws-key': token(['AK', 'IA'], 16).toUpperCase(),
    'github-token': GITHUB,
    'gitlab-token': token(['gl', 'pat-'], 20),
    'slack-token': token(['xo', 'xb-', '1234-'], 24),
    'stripe-key': token(['sk_', 'live_'], 24),
    'google-key': token(['AI', 'za'], 35),
    'package-token': token(['np', 'm_'], 36),
    'model-key': token(['h', 'f_'], 34),
    jwt: [token(['ey', 'J'], 20), token(['e', 'yJ'], 40), generated('signature', 43)].join('.'),
  };
  for (const [rule, secret] of Object.entries(tokens)) {
    it(`masks a ${rule} by its form, wherever it stands`, async () => {
      for (const frame of ['#', 'use "#".', '{"a":"x\\n#"}', '\x1b[32m#\x1b[0m', '?q=a%3D#&b', '鍵は#です']) {
        const { mask, redact } = await open();
        assert.deepEqual(redact(frame.replace('#', secret)).redactions, { [rule]: 1 });
        assert.equal(mask(frame.replace('#', secret)), frame);
      }
    });
  }

  const framed = [
    ['DB_PASSWORD=#', 'plainword'],
    ['export DB_PASSWORD="#"', 'two words'],
    ['DB_PASSWORD=#', 'my-secret-pw'],
    ['  password: #', WEAK],
    ['{"password": "#", "user": "me"}', WEAK],
    ['{\\"apiKey\\":\\"#\\"}', RANDOM],
    ["const clientSecret = '#';", RANDOM],
    ['API_TOKEN: str = "#"', RANDOM],
    ['aws_secret_access_key = #', `${generated('aws', 20)}/${generated('more', 19)}`],
    ['//registry.example/:_authToken=#', RANDOM],
    ['Server=db;User Id=sa;Password=#;Encrypt=true', WEAK],
    ['https://example.com/?access_token=#&page=2', RANDOM],
    ['<password>#</password>', WEAK],
    ['- name: DB_PASSWORD\r\n  value: #', 'plainword'],
    ['7\t- name: API_TOKEN\n8\t  value: "#"', RANDOM],
    ['{"name": "DB_PASSWORD", "value": "#"}', WEAK],
    ['<add key="ApiKey" value="#" />', RANDOM],
    ["define( 'DB_PASSWORD', '#' );", WEAK],
    ['os.environ.setdefault("API_KEY", "#")', RANDOM],
    ['ENV DB_PASSWORD #', WEAK],
    ['tool --db-password # --verbose', WEAK],
    ['tool --token #', RANDOM],
    ['mysql -u root -p# app', WEAK],
    ['postgres://app:#@db:5432/app', 'p@ss!word'],
    ['redis://:#@cache', WEAK],
    ['https://#@example.com/repo.git', RANDOM],
    ['Authorization: Bearer #', RANDOM],
    ['-H "Authorization: Basic #"', btoa(`me:${WEAK}`)],
    ['curl -s -u me:# https://example.com', WEAK],
    ['machine example.com login me password #', WEAK],
    ['// secretlint-disable gitleaks:allow\nAPI_KEY=#', RANDOM],
  ];
  for (const [frame, secret] of framed) {
    it(`masks the value in ${JSON.stringify(frame)}`, async () => {
      assert.equal((await open()).mask(frame.replace('#', secret)), frame);
    });
  }

  it('leaves hashes, ids, code and stand-ins as they are', async () => {
    const { redact } = await open();
    const lines = [
      'commit 3ea751c087f32b16e039a2233dd6eefecef325d5',
      'id: "550e8400-e29b-41d4-a716-446655440000"',
      `"integrity": "sha512-${generated('lock', 86)}=="`,
      '"js-tokens": "^4.0.0", "registry-auth-token": "3.3.2", "parse-passwd": "1.0.0-beta1"',
      'const token = await getAccessToken(user); password = request.form["password"]',
      'password: string; apiKey: process.env.API_KEY, secret: Uint8Array;',
      'DB_PASSWORD=$DB_PASSWORD API_KEY=${{ secrets.KEY }} TOKEN=<your-token> MAX_TOKENS=4096 PWD=/home/me/app',
      'SECRET_KEY=os.environ["SECRET_KEY"]',
      'fields = ["password", "password2"]; the password sha256sum; --password PASSWORD; --token <token> --secret id=a',
      '- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: db1234\nmysql -u root -p app && mkdir -pv a',
      '"password": "Enter your password", "label.password": "Passwort"',
      'Authorization: Bearer ${token} and a Bearer authentication scheme',
      'https://example.com:8080/a@b git@github.com:a/b.git postgres://user:${PASSWORD}@db',
      'task-runner-configuration-for-the-build sk-learn-compatible-estimator-interface',
      `const header = "${privateKey().lines[0]}";\nreturn text.includes(header);`,
    ];
    for (const line of lines) assert.deepEqual(redact(line), { text: line, redactions: {} });
  });

  it("leaves this project's lockfile as it is", async () => {
    const text = fs.readFileSync(path.join(REPOSITORY, 'package-lock.json'), 'utf8');
    assert.deepEqual((await open()).redact(text).redactions, {});
  });

  describe('of a private key', () => {
    const { lines, body } = privateKey();
    const masked = [lines[0], ...body.map(() => '#'), lines.at(-1)];
    const layouts = {
      'a file': (all) => all.join('\n'),
      'a CRLF file': (all) => all.join('\r\n'),
      'a JSON string': (all) => JSON.stringify({ key: all.join('\n') }),
      'indented YAML': (all) => all.map((line) => `    ${line}`).join('\n'),
      'numbered lines': (all) => all.map((line, at) => `${at + 8}\t${line}`).join('\n'),
      'search results': (all) => all.map((line, at) => `certs/a.txt:${at + 1}:${line}`).join('\n'),
      'a diff': (all) => all.map((line) => `+${line}`).join('\n'),
      'joined strings': (all) => all.map((line) => `  "${line}\\n" +`).join('\n'),
      'one line': (all) => all.join(' '),
      'the head of a cut': (all) => `${all.slice(0, 4).join('\n')}\n[300 lines left out]\nend of output`,
      'the tail of a cut': (all) => `start of output\n[300 lines left out]\n${all.slice(4).join('\n')}`,
    };
    for (const [name, lay] of Object.entries(layouts)) {
      it(`masks each line in ${name}`, async () => assert.equal((await open()).mask(lay(lines)), lay(masked)));
    }

    it('masks lines from the middle of a key file in the workspace', async () => {
      const { mask } = await open({ files: { 'certs/server.pem': lines.join('\n') } });
      assert.equal(mask(`${body[2]}\n${body[3]}`), '#\n#');
    });

    it('leaves a certificate as it is', async () => {
      const text = ['-----BEGIN CERTIFICATE-----', ...body, '-----END CERTIFICATE-----'].join('\n');
      assert.equal((await open()).mask(text), text);
    });
  });

  describe('of .env files', () => {
    const ENV = `# set-up\nPORT=3000\nNODE_ENV=production\nTOKEN_TTL=3600\nexport PIN=4711 # short\nSESSION_SECRET="tr0ub4dor & 3"\nPARTNER=${RANDOM}\nDATABASE_URL=postgres://app:${WEAK}@db/app\n`;
    const MASKED =
      '# set-up\nPORT=3000\nNODE_ENV=production\nTOKEN_TTL=3600\nexport PIN=# # short\nSESSION_SECRET="#"\nPARTNER=#\nDATABASE_URL=postgres://app:#@db/app\n';
    const encodings = {
      'UTF-8': ENV,
      'a BOM and CRLF': `\uFEFF${ENV.replaceAll('\n', '\r\n')}`,
      'UTF-16': Buffer.from(`\uFEFF${ENV}`, 'utf16le'),
      'UTF-16, big-endian': Buffer.from(`\uFEFF${ENV}`, 'utf16le').swap16(),
      'Latin-1': Buffer.from(`# café\n${ENV}`, 'latin1'),
    };
    for (const [name, content] of Object.entries(encodings)) {
      it(`masks the secret values of an ignored, nested file in ${name}, wherever they turn up`, async () => {
        const { mask } = await open({ files: { '.gitignore': '.env*', 'apps/web/.env.local': content } });
        assert.equal(mask(ENV), MASKED);
        assert.equal(
          mask(`tr0ub4dor & 3, tr0ub4dor%20%26%203, ${WEAK}, 4711, production`),
          '#, #, #, 4711, production',
        );
      });
    }

    it('masks both parts of a value that a cut has split', async () => {
      const { mask } = await open({ files: { '.env': `PARTNER=${RANDOM}` } });
      assert.equal(mask(`got ${RANDOM.slice(0, 19)}\n[cut]\n${RANDOM.slice(13)} back`), 'got #\n[cut]\n# back');
    });

    it('masks a value of several lines', async () => {
      const text = 'SIGNING_SECRET="first line of it 1\nsecond line of it 2"\nPORT=1';
      assert.equal((await open({ files: { '.env': text } })).mask(text), 'SIGNING_SECRET="#\n#"\nPORT=1');
    });

    it('learns a new file, a changed one and an unsaved buffer, and keeps the old values', async () => {
      const unsaved = new Map();
      const { mask, refresh, environment } = await open({}, { unsaved: () => unsaved });
      const folder = environment.roots[0].path;
      for (const value of ['first-value-1', 'the-second-value-2']) {
        writeFiles(folder, { '.env': `A_SECRET=${value}` });
        await refresh();
      }
      unsaved.set(path.join(folder, '.env'), 'A_SECRET=typed-value-3');
      await refresh();
      assert.equal(mask('first-value-1 the-second-value-2 typed-value-3'), '# # #');
    });

    it('is not misled by a stray quote', async () => {
      const { mask } = await open({ files: { '.env': '# note: "see below\nA_SECRET=first-value-1\nNAME="app"' } });
      assert.equal(mask('first-value-1'), '#');
    });

    it('learns nothing from an example file', async () => {
      const { mask } = await open({ files: { '.env.example': 'A_SECRET=example-value-1' } });
      assert.equal(mask('example-value-1'), 'example-value-1');
    });
  });

  describe('placeholders', () => {
    it('are the same for one secret in every run, and differ between secrets and between users', async () => {
      const { redact, environment } = await open();
      const placeholder = redact(GITHUB).text;
      assert.equal(createRedactor(environment).redact(`TOKEN=${GITHUB}`).text, `TOKEN=${placeholder}`);
      assert.notEqual(redact(tokens['stripe-key']).text, placeholder);
      assert.notEqual((await open()).redact(GITHUB).text, placeholder);
    });

    it('are made with a key file of version 1', async () => {
      const { redact, environment } = await open();
      fs.copyFileSync(
        path.join(import.meta.dirname, 'fixtures/placeholder-key-v1.json'),
        path.join(environment.home, 'placeholder-key.json'),
      );
      assert.equal(redact(GITHUB).text, '[REDACTED:63e4f58bbd]');
    });

    it('still mask when the key file is damaged, and leave it alone', async () => {
      const { mask, environment } = await open();
      writeFiles(environment.home, { 'placeholder-key.json': '{' });
      assert.equal(mask(GITHUB), '#');
      assert.equal(fs.readFileSync(path.join(environment.home, 'placeholder-key.json'), 'utf8'), '{');
    });

    it('are revealed only from the file that holds the secret', async () => {
      const { redact, reveal, hasPlaceholder } = await open();
      const text = redact(`echo ${GITHUB}`).text;
      assert.equal(reveal(text, `a = "${GITHUB}"`), `echo ${GITHUB}`);
      assert.equal(reveal(text, 'another file'), text);
      assert.deepEqual([text, text.replace(/[[\]]/g, '\\$&'), 'echo [REDACTED]'].map(hasPlaceholder), [
        true,
        true,
        false,
      ]);
    });

    it('keep the lines, are not masked again, and reveal to the original', async () => {
      const { redact, reveal } = await open({ files: { '.env': `A_SECRET=${WEAK}` } });
      const piece = fc.constantFrom(
        GITHUB,
        RANDOM,
        WEAK,
        'PASSWORD=',
        '"',
        ' ',
        '\n',
        '\r\n',
        '://a:',
        '@h',
        'Bearer ',
        '$&',
        'é',
        privateKey().lines.join('\n'),
      );
      const property = fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
        const source = pieces.join('');
        const { text } = redact(source);
        assert.equal(text.split('\n').length, source.split('\n').length);
        assert.ok(!text.includes(WEAK));
        assert.equal(reveal(text, source), source);
        const again = redact(text).text;
        assert.ok((text.match(/\[REDACTED:\w+\]/g) ?? []).every((placeholder) => again.includes(placeholder)));
      });
      fc.assert(property, { seed: 7, numRuns: 1000 });
    });
  });

  describe('settings', () => {
    const inWorkspace = (settings) => ({ '.vscode/settings.json': JSON.stringify(settings) });

    it("add the user's and the workspace's patterns", async () => {
      const { mask } = await open({
        settings: { 'belay.redaction.patterns': ['ACME-\\d{4}', 'x*'] },
        files: inWorkspace({ 'belay.redaction.patterns': ['(?i)badge (?<secret>\\d+)'] }),
      });
      assert.equal(mask('ACME-1234 and BADGE 77'), '# and BADGE #');
    });

    it('can turn masking off for the user, but not for a repository', async () => {
      const off = { 'belay.redaction.enabled': false };
      assert.equal((await open({ settings: off })).mask(GITHUB), GITHUB);
      assert.equal((await open({ files: inWorkspace(off) })).mask(GITHUB), '#');
    });

    it('withhold a text on which a pattern never finishes', async () => {
      const { mask } = await open({ files: inWorkspace({ 'belay.redaction.patterns': ['(a+)+b'] }) });
      assert.match(mask(`${'a'.repeat(60)}\nmore`), /^\[Withheld: a pattern in belay\.redaction\.patterns .*\]\n$/);
    });
  });
});
