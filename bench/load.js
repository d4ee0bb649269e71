// Bare sockets, because an HTTP client costs more than the baseline server does and would be what is measured.
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export const CONNECTIONS = 64;

/** One request at a time. Anything but a 200 ends the benchmark. */
export async function openConnection(url) {
  const { hostname, port } = new URL(url);
  const socket = connect({ host: hostname, port, noDelay: true }).setEncoding('latin1');
  await once(socket, 'connect');
  let reply = '';
  let waiting;
  socket.on('error', (error) => waiting?.reject(error));
  socket.on('close', () => waiting?.reject(new Error('the server closed a connection')));
  socket.on('data', (text) => {
    reply += text;
    const headEnd = reply.indexOf('\r\n\r\n');
    if (headEnd < 0 || reply.length < headEnd + 4 + Number(/content-length: (\d+)/i.exec(reply)[1])) return;
    if (reply.startsWith('HTTP/1.1 200')) waiting.resolve();
    else waiting.reject(new Error(reply));
    reply = '';
  });
  return {
    send: (request) =>
      new Promise((resolve, reject) => {
        waiting = { resolve, reject };
        socket.write(request);
      }),
    close: () => socket.destroy(),
  };
}

const openConnections = (urls, count) =>
  Promise.all(Array.from({ length: count }, (_, i) => openConnection(urls[i % urls.length])));

/** Each connection sends its next request when the last is answered, until `next` has none. Returns the count. */
export async function saturate(urls, next, connections = CONNECTIONS) {
  let answered = 0;
  const work = async ({ send, close }) => {
    for (let request = next(); request; request = next()) {
      await send(request);
      answered++;
    }
    close();
  };
  await Promise.all((await openConnections(urls, connections)).map(work));
  return answered;
}

export function sendEach(urls, items, requestOf, connections) {
  let taken = 0;
  return saturate(urls, () => taken < items.length && requestOf(items[taken++]), connections);
}

export function during(seconds, next) {
  const endsAt = performance.now() + seconds * 1000;
  return () => performance.now() < endsAt && next();
}

/** Sends on schedule whether or not earlier requests were answered, so that a pause delays many. Returns each's ms. */
export async function atRate(urls, next, { perSecond, seconds }) {
  const idle = await openConnections(urls, CONNECTIONS);
  const times = [];
  async function timeOne(number) {
    const request = next();
    const sentAt = performance.now();
    const connection = idle.shift() ?? (await openConnection(urls[number % urls.length]));
    await connection.send(request);
    idle.push(connection);
    return performance.now() - sentAt;
  }
  for (const startedAt = performance.now(); times.length < perSecond * seconds; await sleep(1)) {
    const due = Math.min((performance.now() - startedAt) / 1000, seconds) * perSecond;
    while (times.length < due) times.push(timeOne(times.length));
  }
  const latencies = await Promise.all(times);
  for (const { close } of idle) close();
  return latencies;
}
