// A server that stands in for a webhook, Slack or PagerDuty, and writes down what it takes.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/** `answer(body)` may give `{ status, headers }`, or a promise of it. `taken` holds the bodies that got a 200. */
export async function startTarget(t, answer = () => {}) {
  const target = { requests: [], taken: [], answer };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    target.requests.push({ at: performance.now(), headers: request.headers, body });
    const { status = 200, headers } = (await target.answer(body)) ?? {};
    if (status === 200) target.taken.push(body);
    response.writeHead(status, headers).end('ok');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return Object.assign(target, { url: `http://127.0.0.1:${server.address().port}/SECRET-path` });
}
