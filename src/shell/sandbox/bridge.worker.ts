// Runs in the sandbox's network. It opens each port that it is sent and hands the listening socket to the host.
import net from 'node:net';

process.on('message', (address: { host: string; port: number }) => {
  const server = net.createServer();
  server.on('error', () => process.send?.('taken'));
  server.listen(address, () => process.send?.('open', server, {}, () => server.close()));
});
