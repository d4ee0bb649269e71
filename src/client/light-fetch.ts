// Loading `fetch` takes longer than starting Node.js does. This is enough of it for the routes that reply in JSON.
import { json } from 'node:stream/consumers';

export const lightFetch = ((url: string, { body, ...options }: { body?: string }) => {
  // An `import` of node:http would load `fetch` too, by reading the module's WebSocket getter.
  const { request } = process.getBuiltinModule(url.startsWith('https:') ? 'node:https' : 'node:http');
  return new Promise<Partial<Response>>((resolve, reject) => {
    const sent = request(url, options, (reply) => {
      const status = reply.statusCode ?? 0;
      resolve({ status, ok: status >= 200 && status < 300, json: () => json(reply) });
    });
    sent.on('error', reject).end(body);
  });
}) as typeof fetch;
