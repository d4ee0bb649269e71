// A Job's sidecar gets the same signal for its own restart and for the Job's end. A run that stays attached shows a
// restart.

import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FastifyInstance } from 'fastify';
import type { Reply } from '../model/api.js';
import { FOR_OUTCOME } from './access.js';

/** `fetch` gives up on a body that is silent for five minutes. */
const KEEP_ALIVE_MS = 30_000;
/** A run that was stopped with us needs this long to report and exit. */
const PARTING_MS = 1000;
const LOOK_EVERY_MS = 20;

export type Attachments = ReturnType<typeof createAttachments>;

/** Only a sidecar that `holds` keeps attachments. Each is a connection, so the listener's cap bounds them. */
export function createAttachments(holds: boolean) {
  const attached = new Set<ServerResponse>();
  const reply = JSON.stringify({ held: holds } satisfies Reply<'attach'>);

  return {
    register(app: FastifyInstance): void {
      app.post('/v1/runs/attach', FOR_OUTCOME, (request, answer) => {
        const response = answer.hijack().raw;
        if (response.destroyed) return;
        request.raw.resume();
        response.writeHead(200, { 'content-type': 'application/json', connection: 'close' });
        if (!holds) return void response.end(reply);
        response.flushHeaders();
        const timer = setInterval(() => response.write(' '), KEEP_ALIVE_MS);
        attached.add(response);
        response.once('close', () => {
          clearInterval(timer);
          attached.delete(response);
        });
      });
      app.addHook('preClose', async () => {
        for (const response of attached) response.end(reply);
      });
    },

    /** Call it as the sidecar stops, while it still listens. */
    async anyStays(): Promise<boolean> {
      for (let waited = 0; waited < PARTING_MS && attached.size > 0; waited += LOOK_EVERY_MS)
        await sleep(LOOK_EVERY_MS);
      return attached.size > 0;
    },
  };
}
