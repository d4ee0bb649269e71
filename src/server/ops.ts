// Plain HTTP for the kubelet and Prometheus. Only /metrics can need a token.

import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { type Address, isLoopback } from '../config/address.js';
import { PROMETHEUS_CONTENT_TYPE } from '../export/exporting.js';
import { MEDIA_TYPES } from '../otlp/encoding.js';
import { createOriginCheck } from './access.js';
import { HTTP_OPTIONS, type Listener, listen } from './listen.js';
import { Refusal } from './refusal.js';
import type { Services } from './services.js';

const OK = { type: MEDIA_TYPES.json, body: '{"status":"ok"}' };

export function startOps(services: Services, address: Address): Promise<Listener> {
  const { settings, store, exporting, authorize, refuse, chargeReply } = services;
  // The metrics name every team's owners and labels.
  const guardsMetrics = !isLoopback(address.host) || settings.tokens.some(({ labels }) => labels);
  const checkOrigin = createOriginCheck(address);

  /** Scrapes that overlap share one collection. */
  let scraping: Promise<string> | undefined;

  async function answer({ method, url = '', headers }: IncomingMessage, response: ServerResponse) {
    checkOrigin(headers.host, headers.origin);
    switch ((method === 'GET' || method === 'HEAD') && url.split('?', 1)[0]) {
      case '/healthz':
        if (store.isLost()) throw new Refusal('store_unavailable', 'the data directory is gone; restart the sidecar');
        return OK;
      // The backend is not checked, because the outbox lets ingest go on without it.
      case '/readyz':
        await store.confirmUsable();
        return OK;
      case '/metrics': {
        if (guardsMetrics) authorize('read', headers.authorization);
        scraping ??= exporting.prometheus().finally(() => {
          scraping = undefined;
        });
        const body = await scraping;
        chargeReply(response, body);
        return { type: PROMETHEUS_CONTENT_TYPE, body };
      }
      default:
        throw new Refusal('no_route', 'this port serves GET /metrics, /healthz and /readyz');
    }
  }

  const server = createServer(HTTP_OPTIONS, async (request, response) => {
    const { type, body } = await answer(request, response).catch((error: unknown) => {
      const { code, status, message } = refuse(error, false);
      response.statusCode = status.http;
      return { type: MEDIA_TYPES.json, body: JSON.stringify({ error: code, message }) };
    });
    response.setHeader('content-type', type).end(body);
  });
  return listen(server, address, 'VITALS_OPS_ADDR', services);
}
