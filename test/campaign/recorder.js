// Stands where the sidecar would, and writes down all that arrives: by request, by a closed watch, or in the spool.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { readSpool } from '#dist/local/spool.js';
import { REPORT_PATH, WATCH_PATH } from '#dist/model/plugin.js';
import { removeSocket } from '../support/ports.js';

export async function startRecorder() {
  const lines = [];
  const watches = new Set();
  const spool = mkdtempSync(join(tmpdir(), 'vitals-spool-'));
  const note = (line) => lines.push({ at: new Date().toISOString(), ...line });
  const record = (path, body, more) =>
    note({ path, headers: { 'content-type': 'application/json' }, json: body, ...more });

  const server = createServer(async (req, res) => {
    const body = await json(req).catch(() => undefined);
    if (self.isDown) return req.socket.destroy();
    if (req.url === WATCH_PATH) {
      watches.add(res);
      res.writeHead(200).flushHeaders();
      return res.on('close', () => watches.delete(res) && record(WATCH_PATH, body));
    }
    if (body) record(req.url, body);
    return res.writeHead(200, { 'content-type': 'application/json' }).end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  function endWatches() {
    for (const res of watches) if (watches.delete(res)) res.end();
  }

  const self = {
    url: `http://127.0.0.1:${server.address().port}`,
    lines,
    spool,
    note,
    record,
    isDown: false,
    goDown() {
      self.isDown = true;
      endWatches();
    },
    readSpool: () => self.isDown || readSpool(spool, (report) => record(REPORT_PATH, report, { isSpooled: true })),
    close() {
      endWatches();
      server.close().closeAllConnections();
      rmSync(spool, { recursive: true, force: true });
    },
  };
  removeSocket(self.url);
  return self;
}
