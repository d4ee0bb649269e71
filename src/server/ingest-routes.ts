import type { FastifyInstance, FastifyReply } from 'fastify';
import type { Acknowledgement, HookReply, RelayReply } from '../model/api.js';
import type { Change } from '../model/change.js';
import { MEDIA_TYPES } from '../otlp/encoding.js';
import { encodeResponse } from '../otlp/responses.js';
import { payloadOf } from './body.js';
import { type Accepted, INGEST_ROUTES, RELAY_ROUTE } from './intake.js';
import { receiptOf } from './receipts.js';
import type { Services } from './services.js';
import { stampOf } from './stamp.js';

export function registerIngestRoutes(app: FastifyInstance, { intake, senderOf, settings, authorize }: Services): void {
  function mayReportRuns(authorization: string | undefined): boolean {
    try {
      authorize('outcome', authorization, true);
      return true;
    } catch {
      return false;
    }
  }

  for (const [path, route] of new Map(INGEST_ROUTES).set('/v1/relay', RELAY_ROUTE)) {
    app.post(
      path,
      { config: { scope: route.scope, scoped: true, ingest: route } },
      async ({ raw, headers, holder }, reply) => {
        const payload = payloadOf(raw, headers, route.encodings);
        const sender = senderOf?.(raw.socket.remoteAddress, headers['x-forwarded-for']);
        const stamp = stampOf(holder, headers, settings.label_names);
        if (route.reader === 'relay') stamp.mayReportRuns = mayReportRuns(headers.authorization);
        const accepted = await intake(route, payload, sender, stamp);
        if (route.reader === 'relay') return accepted satisfies RelayReply;
        if (route.reader !== 'otlp') return acknowledge(reply, accepted, route.source);
        reply.type(MEDIA_TYPES[payload.encoding]);
        return encodeResponse(route.source, payload.encoding, accepted.rejected, accepted.message);
      },
    );
  }
}

function acknowledge(
  reply: FastifyReply,
  { lastChange: change }: Accepted,
  source: 'hooks' | 'runs',
): Acknowledgement | HookReply {
  if (!change?.session) throw new Error('an accepted event left no session');
  const receipt = receiptOf(change.session);
  reply.header('vitals-receipt', receipt);
  if (source === 'runs') return { id: change.session.id, receipt };
  // Claude Code acts on whatever a hook's reply holds.
  return change.denial ? breakerReply(change.denial) : {};
}

/** `continue: false` alone stops the agent only after the tool has run, so the tool is denied as well. */
function breakerReply({ costUsd, budgetUsd }: NonNullable<Change['denial']>): HookReply {
  const dollars = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD', maximumFractionDigits: 4 })
    .format;
  const reason = `Claude Vitals stopped this session: it has cost ${dollars(costUsd)}, over its budget of ${dollars(budgetUsd)}.`;
  return {
    continue: false,
    stopReason: reason,
    hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: reason },
  };
}
