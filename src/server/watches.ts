// Each plugin holds one request open. The system closes it when the process dies, and leaves it open when the process
// is only suspended. So it shows a death from any container that shares our loopback.

import type { ServerResponse } from 'node:http';
import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { mustBe, readBy, readRequest } from '../config/fields.js';
import { isGateway } from '../config/settings.js';
import { endedAt } from '../health/attempts.js';
import { dropped } from '../model/catalogue.js';
import type { Event, SessionId } from '../model/events.js';
import type { Labels } from '../model/labels.js';
import type { Logger } from '../model/logger.js';
import { WATCH_PATH } from '../model/plugin.js';
import { MAX_ID_LENGTH, rawId } from '../normalize/allowlist.js';
import { readJson } from './json-body.js';
import type { Services } from './services.js';
import { stamped } from './stamp.js';

/** A plugin that restarts has reported again by then, and a run has reported its exit code. */
const GRACE_MS = 5000;
/** Claude Code ends a request after ten minutes. We end it first, so that its closing is never taken for a death. */
const HOLD_MS = 9 * 60_000;
const COUNT_EVERY_MS = 2000;
/** Half of the listener's connections. */
const MAX_WATCHES = 1024;
const MAX_COUNTED = 99;

const ID = mustBe(`a string of 1 to ${MAX_ID_LENGTH} characters`, readBy(rawId));
const REQUEST = z.object({ session_id: ID, stay: ID, wants_count: mustBe('true or false', z.boolean()) });

interface Watch {
  id: SessionId;
  /** The count that its status line shows. Absent if it has none. */
  shown?: number;
}

export function registerWatches(app: FastifyInstance, services: Services, log: Logger): void {
  const { settings, engine, store, hasher, record, isAlive } = services;
  const watches = new Map<ServerResponse, Watch>();
  const failed = (error: unknown) => log.debug({ error: Object(error).name }, 'a watch could not reach the store');

  async function noteClosed(raw: string, stay: string, closedAt: number, scope?: Labels): Promise<void> {
    const event: Event = {
      source: 'note',
      kind: 'watch_closed',
      stay: hasher.digest(stay),
      isAlive: await isAlive(raw),
      agoMs: performance.now() - closedAt,
    };
    await engine.ingest(stamped({ events: new Map([[hasher.sessionId(raw), [event]]]), rejected: 0 }, scope));
  }

  async function tellCounts(): Promise<void> {
    if (![...watches.values()].some(({ shown }) => shown !== undefined)) return;
    const { sessions } = await store.sessions.list({ states: ['waiting_human', 'failed'], limit: MAX_COUNTED });
    const needy = sessions.filter((each) => each.status.attended && !each.status.acknowledged && !endedAt(each));
    for (const [response, watch] of watches) {
      const count = needy.filter(({ id }) => id !== watch.id).length;
      if (watch.shown === undefined || watch.shown === count) continue;
      watch.shown = count;
      response.write(`${count}\n`);
    }
  }

  app.post(WATCH_PATH, { config: { needs: 'ingest', scoped: true } }, async (request, reply) => {
    const { session_id: raw, stay, wants_count } = readRequest(REQUEST, await readJson(request));
    // Between machines, a connection also breaks when a network or a proxy does.
    if (isGateway(settings)) return reply.code(204).send();
    if (watches.size >= MAX_WATCHES) {
      record(dropped('watch'));
      return reply.code(204).send();
    }
    const { labels: scope } = request.holder;
    const response = reply.hijack().raw;
    response.writeHead(200, { 'content-type': 'text/plain', connection: 'close' }).flushHeaders();
    watches.set(response, { id: hasher.sessionId(raw), shown: wants_count && !scope ? 0 : undefined });
    const limit = setTimeout(release, HOLD_MS, response).unref();
    function closed(): void {
      clearTimeout(limit);
      const closedAt = performance.now();
      if (watches.delete(response))
        setTimeout(() => noteClosed(raw, stay, closedAt, scope).catch(failed), GRACE_MS).unref();
    }
    if (response.destroyed) closed();
    else response.once('close', closed);
    return undefined;
  });

  function release(response: ServerResponse): void {
    watches.delete(response);
    response.end();
  }

  const counting = setInterval(() => tellCounts().catch(failed), COUNT_EVERY_MS).unref();
  app.addHook('preClose', async () => {
    clearInterval(counting);
    for (const response of watches.keys()) release(response);
  });
}
