// The outbox owns back-off and the deadline for stopping, but an HTTP exporter retries by itself and cannot be
// cancelled. So an attempt ends at its first failure, and an exporter that might retry is replaced.

import http from 'node:http';
import https from 'node:https';
import type { ExportResult } from '@opentelemetry/core';
import type { ReadableLogRecord } from '@opentelemetry/sdk-logs';
import type { ResourceMetrics } from '@opentelemetry/sdk-metrics';
import type { ReadableSpan } from '@opentelemetry/sdk-trace-base';
import type { Destination } from './destination.js';
import { failureOf, failureOfStatus, isTransient, type Outcome, retryAfterMs } from './failure.js';

/** A connection that a server or a NAT has silently dropped would delay the next verdict by a whole timeout. */
const IDLE_MS = 4000;

export interface AttemptWatch {
  /** Ends the attempt that is under way. */
  report(outcome: Outcome): void;
  agent(): http.Agent;
  retired: AbortSignal;
}

type Target = Pick<Destination, 'url' | 'tls' | 'timeoutMs'>;

export type Exporter<T> = { export(payload: T, done: (result: ExportResult) => void): void; shutdown(): Promise<void> };
export type OpenExporter<T, D = Destination> = (destination: D, watch: AttemptWatch) => Exporter<T>;

export interface Exporters {
  spans: OpenExporter<ReadableSpan[]>;
  records: OpenExporter<ReadableLogRecord[]>;
  metrics: OpenExporter<ResourceMetrics>;
  /** For forwarded telemetry. The SDK's types would alter it: they allow one resource, and no 64-bit integer. */
  bytes: OpenExporter<Uint8Array>;
}

/**
 * The HTTP exporters hide the statuses that they retry, Retry-After and partial success. Their agent sees all three.
 */
function watchedAgent({ url, tls }: Target, watch: AttemptWatch): http.Agent {
  const agent = new (url.protocol === 'https:' ? https : http).Agent({ keepAlive: true, timeout: IDLE_MS, ...tls });
  watch.retired.addEventListener('abort', () => agent.destroy());
  const addRequest = Reflect.get(agent, 'addRequest').bind(agent);
  Reflect.set(agent, 'addRequest', (request: http.ClientRequest, options: unknown) => {
    const { report } = watch;
    request.on('error', (error) => report(failureOf(error)));
    request.on('response', (response) => {
      const chunks: Buffer[] = [];
      response.on('data', (chunk) => chunks.push(chunk));
      response.on('end', () => report(outcomeOf(response, Buffer.concat(chunks))));
    });
    addRequest(request, options);
  });
  return agent;
}

function outcomeOf({ statusCode = 0, headers }: http.IncomingMessage, reply: Buffer): Outcome {
  if (statusCode < 300) return { reply };
  return failureOfStatus(`${statusCode}`, `${reply}`, retryAfterMs(headers['retry-after']));
}

/** Sends one payload at a time, and rejects only if that cannot be serialised. */
export function createSender<T, D extends Target>(destination: D, open: OpenExporter<T, D>, closed: AbortSignal) {
  function connect() {
    const life = new AbortController();
    const watch: AttemptWatch = { report() {}, agent: () => watchedAgent(destination, watch), retired: life.signal };
    const exporter = open(destination, watch);
    life.signal.addEventListener('abort', () => void exporter.shutdown());
    return { exporter, watch, life };
  }
  let current = connect();
  closed.addEventListener('abort', () => current.life.abort());

  return async (payload: T, cancel: AbortSignal): Promise<Outcome> => {
    if (cancel.aborted) return { class: 'timeout' };
    if (current.watch.retired.aborted) current = connect();
    const { exporter, watch, life } = current;
    const giveUp = () => watch.report({ class: 'timeout' });
    // The HTTP exporters time only silence, so a reply that trickles would never time out.
    const timer = setTimeout(giveUp, destination.timeoutMs);
    cancel.addEventListener('abort', giveUp);
    const outcome = await new Promise<Outcome>((resolve) => {
      watch.report = resolve;
      exporter.export(payload, ({ error }) => resolve(error ? failureOf(error) : {}));
    }).finally(() => {
      clearTimeout(timer);
      cancel.removeEventListener('abort', giveUp);
    });
    if ('class' in outcome && isTransient(outcome)) life.abort();
    return outcome;
  };
}
