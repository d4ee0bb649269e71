import { dropped, type Recorder } from '../model/catalogue.js';
import type { SignalStatus } from '../model/export-status.js';
import type { Logger } from '../model/logger.js';
import { decodeResponse } from '../otlp/responses.js';
import type { Destination } from './destination.js';
import { ADVICE, type Failure, namesTemporality, type Outcome } from './failure.js';
import { createSender, type OpenExporter } from './sender.js';

/** A lasting fault is logged at most this often, however the backend flaps. */
const LOG_EVERY_MS = 600_000;

/** A backend that has declined logs may have been set up for them since. */
const ASK_AGAIN_MS = 60_000;

/** One attempt. Resolves to undefined when the backend acknowledged it. */
export type SendExport<T> = (input: T, cancel: AbortSignal) => Promise<Failure | undefined>;

/** The connection to the backend for one signal. It logs its senders' failures, and keeps one status for them. */
export function createChannel(destination: Destination, record: Recorder, log: Logger, closed: AbortSignal) {
  const { signal, protocol, encoding, url } = destination;
  const status: SignalStatus = { configured: true, protocol, endpoint: url.origin };
  const loggedAt = new Map<string, number>();
  let warned = false;

  function noteFailure({ class: kind, code }: Failure): void {
    const advice = ADVICE[kind].replace('<SIGNAL>', signal.toUpperCase());
    status.last_error = { class: kind, code, at: new Date().toISOString(), advice };
    if (performance.now() - (loggedAt.get(kind) ?? -LOG_EVERY_MS) < LOG_EVERY_MS) return;
    loggedAt.set(kind, performance.now());
    warned = true;
    log.warn({ signal, endpoint: url.origin, class: kind, code }, `export of ${signal}: ${advice}`);
  }

  function note(outcome: Outcome): Failure | undefined {
    if ('class' in outcome) {
      status.failing = outcome.class;
      noteFailure(outcome);
      return outcome;
    }
    status.last_acknowledged_at = new Date().toISOString();
    status.failing = undefined;
    if (warned) log.info({ signal }, `export of ${signal}: the backend acknowledged a request`);
    warned = false;
    const { rejected, message } = decodeResponse(signal, encoding, outcome.reply ?? new Uint8Array());
    if (rejected > 0) {
      record(dropped(`${signal}_refused_by_backend`, rejected));
      noteFailure({ class: namesTemporality(message) ? 'deltas_refused' : 'partly_refused' });
    }
    return undefined;
  }

  function sender<In, Out>(open: OpenExporter<Out>, prepare: (input: In) => Out | Promise<Out>): SendExport<In> {
    const send = createSender(destination, open, closed);
    return async (input, cancel) => {
      const attempt = async () => send(await prepare(input), cancel);
      const outcome = await attempt().catch((): Failure => ({ class: 'unreadable' }));
      return cancel.aborted && 'class' in outcome ? outcome : note(outcome);
    };
  }

  /** For records that nobody asked for by name. A backend that takes no logs is no fault, and they are dropped. */
  function optionalSender<In, Out>(open: OpenExporter<Out>, prepare: (items: In[]) => Out): SendExport<In[]> {
    if (destination.isNamed) return sender(open, prepare);
    const send = createSender(destination, open, closed);
    let declinedAt: number | undefined;
    return async (items, cancel) => {
      if (performance.now() - (declinedAt ?? -Infinity) >= ASK_AGAIN_MS) {
        const outcome = await send(prepare(items), cancel).catch((): Failure => ({ class: 'unreadable' }));
        const declines =
          'class' in outcome && ['wrong_endpoint', 'refused'].includes(outcome.class) && !status.last_acknowledged_at;
        if (!declines) return cancel.aborted && 'class' in outcome ? outcome : note(outcome);
        if (declinedAt === undefined)
          log.info(
            { signal, endpoint: url.origin },
            'the backend takes no logs, so none are sent. OTEL_LOGS_EXPORTER=none says so',
          );
        declinedAt = performance.now();
      }
      return { class: 'unwanted' };
    };
  }

  return { status, sender, optionalSender };
}
