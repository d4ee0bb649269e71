import type { FastifyInstance, FastifyReply } from 'fastify';
import { denial } from '../client/hook/denial.js';
import type { Acknowledgement, HookReply, RelayReply, Reply } from '../model/api.js';
import type { Change } from '../model/change.js';
import { tryOr } from '../model/json.js';
import type { PluginReply } from '../model/plugin.js';
import { MEDIA_TYPES } from '../otlp/encoding.js';
import { encodeResponse } from '../otlp/responses.js';
import { payloadOf } from './body.js';
import { INGEST_ROUTES, RELAY_ROUTE } from './intake.js';
import { readJson } from './json-body.js';
import type { Path, Services } from './services.js';
import { senderRoute } from './services.js';
import { receiptOf } from './session-routes.js';
import { stampOf } from './stamp.js';

export function registerIngestRoutes(app: FastifyInstance, services: Services): void {
  const { intake, takeJob, senderOf, settings, authorize } = services;
  const mayReportRuns = (authorization?: string) => !!tryOr(() => authorize('outcome', authorization, true));

  for (const [path, route] of new Map(INGEST_ROUTES).set('/v1/relay', RELAY_ROUTE)) {
    const config = { needs: route.needs, scoped: true, ingest: route };
    app.post(path, { config }, async ({ raw, headers, holder }, reply) => {
      const payload = payloadOf(raw, headers, route.encodings);
      const sender = senderOf?.(raw.socket.remoteAddress, headers['x-forwarded-for']);
      const stamp = stampOf(holder, headers, settings.label_names);
      if (route.reader === 'relay') stamp.mayReportRuns = mayReportRuns(headers.authorization);
      const accepted = await intake(route, payload, sender, stamp);
      if (route.reader === 'relay')
        return { gateway: services.store.instanceId, results: accepted.results ?? [] } satisfies RelayReply;
      if (route.reader === 'report')
        return {
          limit_usd: accepted.lastChange?.limitUsd,
          names_servers: settings.mcp_names || undefined,
        } satisfies PluginReply;
      if (route.reader !== 'otlp') return acknowledge(reply, accepted.lastChange, route.source);
      reply.type(MEDIA_TYPES[payload.encoding]);
      return encodeResponse(route.source, payload.encoding, accepted.rejected, accepted.message);
    });
  }

  app.put<Path<'id'>>(
    '/v1/jobs/:id',
    senderRoute(services, 'outcome'),
    async (request): Promise<Reply<'reportJob'>> => {
      const {
        params: { id },
        holder,
        headers,
      } = request;
      await takeJob(id, await readJson(request), stampOf(holder, headers, settings.label_names));
      return { id };
    },
  );
}

function acknowledge(reply: FastifyReply, change: Change | undefined, source: string): Acknowledgement | HookReply {
  if (!change?.session) throw new Error('an accepted event left no session');
  const receipt = receiptOf(change.session);
  reply.header('vitals-receipt', receipt);
  if (source === 'runs') return { id: change.session.id, receipt };
  // Claude Code obeys whatever a hook's reply holds.
  return change.denial ? breakerReply(change.denial) : {};
}

function breakerReply({ costUsd, budgetUsd }: NonNullable<Change['denial']>): HookReply {
  // Made here, because the first `Intl` object adds 5 MiB to the process.
  const dollars = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD', maximumFractionDigits: 4 });
  return denial(`it has cost ${dollars.format(costUsd)}, over its budget of ${dollars.format(budgetUsd)}`);
}
