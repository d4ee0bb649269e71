import { destinationOf } from '../../export/destination.js';
import { bytesExporter } from '../../export/exporters.js';
import { createSender } from '../../export/sender.js';
import { UserError } from '../../model/errors.js';
import { encodeRequest } from '../../otlp/messages.js';
import type { Variables } from '../init/claude-settings.js';
import type { Route } from '../init/telemetry-route.js';

/** Sends log events by the protocol, endpoint and headers that Claude Code would use. Resolves to the fault, if any. */
export async function sendLogs(request: object, route: Route, env: Variables): Promise<string | undefined> {
  try {
    // Claude Code does not percent-decode the headers, as the specification would have it.
    const headers = Object.entries(route.headers).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
    const own = { OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: route.url, OTEL_EXPORTER_OTLP_LOGS_HEADERS: headers.join(',') };
    const destination = destinationOf({ ...env, OTEL_EXPORTER_OTLP_HEADERS: undefined, ...own }, 'logs');
    if (!destination) return 'no endpoint';
    const body =
      destination.encoding === 'json' ? Buffer.from(JSON.stringify(request)) : encodeRequest('logs', request);
    const done = new AbortController();
    const outcome = await createSender(destination, bytesExporter, done.signal)(body, done.signal);
    done.abort();
    return 'class' in outcome ? [outcome.class, outcome.code].filter(Boolean).join(', ') : undefined;
  } catch (error) {
    if (error instanceof UserError) return error.message;
    throw error;
  }
}
