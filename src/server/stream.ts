import type { ServerResponse } from 'node:http';
import type { FastifyInstance } from 'fastify';
import { dropped } from '../model/catalogue.js';
import type { Labels } from '../model/labels.js';
import { Refusal } from './refusal.js';
import type { Services } from './services.js';
import { type StreamFeed, startFeed } from './stream-feed.js';

/** Every open page is one client, and each event is written once for each. */
const MAX_CLIENTS = 100;
/** The most unsent bytes for a client. It exceeds a full replay, and slow clients share the same buffers. */
const MAX_BACKLOG_BYTES = 4 * 1024 * 1024;
/** The store is watched this long after the last client leaves, so that a client that returns gets a replay. */
const LINGER_MS = 30_000;

const HEADERS = {
  'content-type': 'text/event-stream; charset=utf-8',
  'cache-control': 'no-store, no-transform',
  // Without it, nginx holds events back until its buffer is full.
  'x-accel-buffering': 'no',
  connection: 'close',
};

/** The clients with the same scope, which share a feed. */
function createChannel({ store, record, chargeReply }: Services, scope: Labels | undefined) {
  const clients = new Set<ServerResponse>();
  let feed: StreamFeed | undefined;
  let lingerTimer: NodeJS.Timeout | undefined;

  function broadcast(text: string): void {
    const bytes = Buffer.from(text);
    for (const client of clients) {
      if (client.writableLength <= MAX_BACKLOG_BYTES) {
        client.write(bytes);
        continue;
      }
      record(dropped('stream_slow_client'));
      leave(client);
      client.destroy();
    }
  }

  function stopFeed(): void {
    clearTimeout(lingerTimer);
    feed?.stop();
    feed = undefined;
  }

  function leave(client: ServerResponse): void {
    if (clients.delete(client) && clients.size === 0) lingerTimer = setTimeout(stopFeed, LINGER_MS).unref();
  }

  return {
    clients,
    join(client: ServerResponse, lastEventId: string | undefined): void {
      feed ??= startFeed(store, broadcast, record, scope);
      const missed = feed.join(lastEventId);
      const release = chargeReply(client, missed);
      clearTimeout(lingerTimer);
      client.writeHead(200, HEADERS).flushHeaders();
      client.write(missed, release);
      clients.add(client.once('close', () => leave(client)));
    },
    close(): void {
      stopFeed();
      // `end` alone would wait for a client that has stopped reading.
      for (const client of clients) client.end().destroy();
      clients.clear();
    },
  };
}

export function registerStream(app: FastifyInstance, services: Services): void {
  /** One for the fleet, and at most one for each token of the settings. */
  const channels = new Map<Labels | undefined, ReturnType<typeof createChannel>>();

  app.get('/v1/stream', { exposeHeadRoute: false, config: { scoped: true } }, ({ headers, holder }, reply) => {
    if ([...channels.values()].reduce((sum, { clients }) => sum + clients.size, 0) >= MAX_CLIENTS) {
      services.record(dropped('stream_client'));
      throw new Refusal('overloaded', `the stream already has its limit of ${MAX_CLIENTS} clients`);
    }
    if (reply.raw.req.socket.destroyed) return void reply.hijack();
    const channel = channels.get(holder.labels) ?? createChannel(services, holder.labels);
    channels.set(holder.labels, channel);
    channel.join(reply.raw, headers['last-event-id']?.toString());
    reply.hijack();
  });

  app.addHook('preClose', async () => {
    for (const channel of channels.values()) channel.close();
  });
}
