/**
 * A small server to run as a job: `node server.cjs [HOST] [PORT]`. It writes its port to the file `port`, echoes what
 * follows an upgrade, as a WebSocket would carry it, crashes at /crash, and stops listening at /pause until `resume` exists.
 */
export const SERVER = `
const fs = require('fs');
const [host = '127.0.0.1', wanted = 0] = process.argv.slice(2);
const server = require('http').createServer(({ url }, response) => {
  if (url === '/crash') {
    console.error('boom', fs.existsSync('.env') ? fs.readFileSync('.env', 'utf8') : '');
    process.exit(3);
  }
  response.setHeader('connection', 'close').end('served');
  if (url !== '/pause') return;
  const { port } = server.address();
  server.close();
  const timer = setInterval(() => fs.existsSync('resume') && (clearInterval(timer), server.listen(port, host)), 20);
});
server.on('upgrade', (_, socket) => {
  socket.write('HTTP/1.1 101 Switching Protocols\\r\\n\\r\\n');
  socket.pipe(socket);
});
server.listen(wanted, host, () => fs.writeFileSync('port', String(server.address().port)));
`;
