// The page and its assets hold no data, so they need no token. The page sends the read token with its own requests.
import { readdir, readFile } from 'node:fs/promises';
import { extname, sep } from 'node:path';
import type { FastifyInstance, FastifyReply } from 'fastify';

/** Where the build puts the browser's modules and the files of web/static. */
const BROWSER_BUILD = new URL('../browser/', import.meta.url);
/** The one library that the page imports. */
const PARSER = 'web/eventsource-parser.js';

const HTML = 'text/html; charset=utf-8';
const CONTENT_TYPES: Record<string, string> = {
  '.html': HTML,
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // The browser then refuses to parse any string as HTML, so text from events can only be text.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-cache',
};

/** Alerts link to a heading of the runbook, so each heading gets an id. The rest is shown as it is written. */
async function runbookPage(): Promise<string> {
  const text = await readFile(new URL('../../docs/guides/runbook.md', import.meta.url), 'utf8');
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  const body = escaped.replace(
    /^#+ (\w+)$/gm,
    (_, title: string) => `</pre><h2 id="${title.toLowerCase()}">${title}</h2><pre>`,
  );
  return `<!doctype html><html lang="en"><title>Claude Vitals runbook</title><pre>${body}</pre></html>`;
}

export function registerPage(app: FastifyInstance): void {
  let files: string[] | undefined;

  async function sendFile(reply: FastifyReply, name: string): Promise<unknown> {
    files ??= (await readdir(BROWSER_BUILD, { recursive: true })).map((file) => file.replaceAll(sep, '/'));
    const type = CONTENT_TYPES[extname(name)];
    if (!type || !(name === PARSER || files.includes(name))) return reply.callNotFound();
    const path = name === PARSER ? import.meta.resolve('eventsource-parser') : name;
    const body = await readFile(new URL(path, BROWSER_BUILD));
    return reply.headers(HEADERS).type(type).send(body);
  }

  app.get('/', (_request, reply) => sendFile(reply, 'index.html'));
  app.get('/runbook', async (_request, reply) =>
    reply
      .headers(HEADERS)
      .type(HTML)
      .send(await runbookPage()),
  );
  app.get('/history', (_request, reply) => sendFile(reply, 'index.html'));
  // Relative, so that it keeps a proxy's prefix.
  app.get('/history/', (_request, reply) => reply.redirect('../history'));
  app.get<{ Params: { '*': string } }>('/assets/*', (request, reply) => sendFile(reply, request.params['*']));
}
