// A package mirror on the loopback, which serves a folder. It also plays the user's own proxy, and as that it leads
// `https://mirror.test` to the same files and nothing else anywhere.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import https from 'node:https';
import path from 'node:path';
import { serve } from '../../support/commands';
import { tempFolder } from '../../support/folders';

export const NAME = 'mirror.test';

let authority: string | undefined;

/** A folder with `ca.pem`, and the mirror's `key.pem` and `cert.pem`. */
export function certificates(): string {
  if (authority) return authority;
  const cwd = (authority = tempFolder());
  const request = (words: string) =>
    execFileSync('openssl', `req -x509 -newkey rsa:2048 -nodes ${words}`.split(' '), { cwd, stdio: 'pipe' });
  request('-subj /CN=authority -keyout ca.key -out ca.pem');
  request(
    `-subj /CN=${NAME} -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:${NAME} -addext basicConstraints=CA:FALSE`,
  );
  return cwd;
}

/** The option that makes Java trust the mirror. */
export function javaTrust(): string {
  const cwd = certificates();
  const words = '-importcert -noprompt -file ca.pem -keystore trust.jks -storetype JKS -storepass changeit';
  if (!fs.existsSync(`${cwd}/trust.jks`)) execFileSync('keytool', words.split(' '), { cwd, stdio: 'pipe' });
  return `-Djavax.net.ssl.trustStore=${cwd}/trust.jks`;
}

export async function startMirror(route: 'loopback' | 'proxy') {
  const folder = tempFolder();
  const served: string[] = [];
  function answer(request, response) {
    const asked = path.join(folder, new URL(request.url, 'http://any').pathname);
    const file = [asked, `${asked}/index.html`].find((each) => fs.existsSync(each) && fs.statSync(each).isFile());
    if (!file) return response.writeHead(404).end();
    served.push(path.relative(folder, file));
    response.setHeader('content-type', file.endsWith('.html') ? 'text/html' : 'application/octet-stream');
    response.setHeader('content-length', fs.statSync(file).size).end(fs.readFileSync(file));
  }
  const [ca, key, cert] = ['ca', 'key', 'cert'].map((name) => `${certificates()}/${name}.pem`);
  const secure = https.createServer({ key: fs.readFileSync(key), cert: fs.readFileSync(cert) }, answer);
  const { server, port, url } = await serve(answer);
  server.on('connect', (request, socket) => {
    socket.on('error', () => undefined).unref();
    if (request.url !== `${NAME}:443`) return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    secure.emit('connection', socket);
  });
  const proxies = { http_proxy: url, https_proxy: url, no_proxy: 'localhost,127.0.0.1' };
  return {
    ...{ folder, served, port },
    url: route === 'proxy' ? `https://${NAME}` : url,
    host: route === 'proxy' ? NAME : `localhost:${port}`,
    env: {
      ...proxies,
      ...Object.fromEntries(Object.entries(proxies).map(([name, value]) => [name.toUpperCase(), value])),
      ...{ NODE_EXTRA_CA_CERTS: ca, SSL_CERT_FILE: ca, CARGO_HTTP_CAINFO: ca },
    },
  };
}
