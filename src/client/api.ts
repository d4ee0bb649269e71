import { DEFAULT_HTTP_ADDR, parseBaseUrl } from '../config/address.js';
import type { Ability } from '../model/abilities.js';
import type { HookReply, Info, Reply, Routes, StreamEvent } from '../model/api.js';
import { UserError } from '../model/errors.js';
import type { OtlpSignal } from '../model/outbox.js';
import { ApiError, createSender } from './request.js';

export interface Connection {
  /** The sidecar, such as http://127.0.0.1:4318. */
  url: string;
  /** Used for every route, unless one of the two below is given. A list with commas is tried in turn. */
  token?: string;
  outcomeToken?: string;
  readToken?: string;
}

export type Api = ReturnType<typeof createClient>;
type Body<Name extends keyof Routes> = Routes[Name] extends { body: infer T } ? T : never;
/** Any label that the sidecar keeps is a filter too. */
type Filters<Name extends keyof Routes> = Routes[Name] extends { query: infer T }
  ? T | (T & Record<string, unknown>)
  : never;

/** Every call rejects when the sidecar is unreachable or refuses. A refusal's error has its `status` and `code`. */
export function createClient(connection: Connection) {
  return clientOn(createSender(baseUrl(connection.url, 'url')), connection);
}

export function clientOn({ url, send, json }: ReturnType<typeof createSender>, connection: Connection) {
  const { token, outcomeToken, readToken } = connection;
  const reading = readToken ?? token;
  const reporting = outcomeToken ?? token;
  const any = token ?? outcomeToken ?? readToken;

  const methods = {
    async info(): Promise<Info> {
      const info = await json<Info>('/v1/info', { token: any });
      if (info.name !== 'claude-vitals') throw new UserError(`${url} answers, but it is not Claude Vitals`);
      return info;
    },

    /** `reply` is what Claude Code should be given as the hook's output. */
    async hook(body: object): Promise<{ reply: HookReply; receipt: string | null }> {
      const response = await send('/v1/hooks', { token, body });
      return { reply: (await response.json()) as HookReply, receipt: response.headers.get('vitals-receipt') };
    },

    /** Sends an export request in OTLP's JSON encoding. */
    otlp: (signal: OtlpSignal, body: object) => json<object>(`/v1/${signal}`, { token, body }),
    relay: (body: Body<'relay'>) => json<Reply<'relay'>>('/v1/relay', { token, body }),
    registerRun: (body: Body<'registerRun'>) => json<Reply<'registerRun'>>('/v1/runs', { token: reporting, body }),
    reportExit: (body: Body<'reportExit'>) => json<Reply<'reportExit'>>('/v1/runs/exit', { token: reporting, body }),
    reportJob: (id: string, body: Body<'reportJob'>) =>
      json<Reply<'reportJob'>>(`/v1/jobs/${encodeURIComponent(id)}`, { token: reporting, method: 'PUT', body }),
    reportOutcome: (body: Body<'reportOutcome'>) =>
      json<Reply<'reportOutcome'>>('/v1/outcomes', { token: reporting, body }),
    /** Aborting `signal` detaches, and rejects. */
    attach: (signal: AbortSignal = new AbortController().signal) =>
      json<Reply<'attach'>>('/v1/runs/attach', { token: reporting, body: {}, signal }),
    flush: () => json<Reply<'flush'>>('/v1/flush', { token: reporting, body: {} }),

    sessions: (query: Filters<'sessions'> = {}) =>
      json<Reply<'sessions'>>(`/v1/sessions?${searchOf(query)}`, { token: reading }),
    /** By the hash or a prefix of it. Needs the read token. */
    session: (id: string) =>
      orAbsent(json<Reply<'session'>>(`/v1/sessions/${encodeURIComponent(id)}`, { token: reading })),
    /** By the raw id. Any token is enough, because the id proves that the session is the caller's. */
    lookup: (rawId: string, { expired }: { expired?: boolean } = {}) =>
      orAbsent(json<Reply<'lookup'>>('/v1/sessions/lookup', { token: any, body: { session_id: rawId, expired } })),
    names: () => json<Reply<'names'>>('/v1/names', { token: reading }),
    ack: (id: string) =>
      json<Reply<'ack'>>(`/v1/sessions/${encodeURIComponent(id)}/ack`, { token: reporting, body: {} }),

    history: (query: Filters<'history'> = {}) =>
      json<Reply<'history'>>(`/v1/history?${searchOf(query)}`, { token: reading }),
    historySummary: (query: Filters<'historySummary'> = {}) =>
      json<Reply<'historySummary'>>(`/v1/history/summary?${searchOf(query)}`, { token: reading }),
    historyValues: (query: Filters<'historyValues'>) =>
      json<Reply<'historyValues'>>(`/v1/history/values?${searchOf(query)}`, { token: reading }),
    run: (id: string, attempt: number, query: Filters<'run'> = {}) =>
      orAbsent(
        json<Reply<'run'>>(`/v1/history/${encodeURIComponent(id)}/${attempt}?${searchOf(query)}`, { token: reading }),
      ),
    undoAck: (id: string) =>
      json<Reply<'undoAck'>>(`/v1/sessions/${encodeURIComponent(id)}/ack`, { token: reporting, method: 'DELETE' }),
    undoAckIncident: (id: string) =>
      json<Reply<'undoAckIncident'>>(`/v1/incidents/${encodeURIComponent(id)}/ack`, {
        token: reporting,
        method: 'DELETE',
      }),

    workloads: () => json<Reply<'workloads'>>('/v1/workloads', { token: reading }),
    declareWorkload: (name: string, body: Body<'declareWorkload'>) =>
      json<Reply<'declareWorkload'>>(workloadPath(name), { token: reporting, method: 'PUT', body }),
    deleteWorkload: (name: string, tenant?: string) =>
      json<Reply<'deleteWorkload'>>(workloadPath(name) + ofTenant(tenant), { token: reporting, method: 'DELETE' }),
    ackWorkload: (name: string, tenant?: string) =>
      json<Reply<'ackWorkload'>>(`${workloadPath(name)}/ack${ofTenant(tenant)}`, { token: reporting, body: {} }),
    ackIncident: (id: string, query: Filters<'ackIncident'> = {}) =>
      json<Reply<'ackIncident'>>(`/v1/incidents/${encodeURIComponent(id)}/ack?${searchOf(query)}`, {
        token: reporting,
        body: {},
      }),

    receipt: (receipt: string) =>
      orAbsent(json<Reply<'receipt'>>(`/v1/receipts/${encodeURIComponent(receipt)}`, { token: any })),

    /** Resolves once connected. Leaving the loop hangs up. So does aborting `signal`, which makes the loop throw. */
    async stream(signal: AbortSignal = new AbortController().signal): Promise<AsyncIterable<StreamEvent>> {
      return streamEvents(await send('/v1/stream', { token: reading, signal }));
    },
  } satisfies Record<Exclude<keyof Routes, 'report' | 'watch'>, unknown>;
  /** Whether a call may be tried. A refusal would be counted, and alerts watch that count. */
  const mayTry = (ability: Ability, { can }: Info) =>
    can.includes(ability) || !!{ ingest: token, outcome: outcomeToken, read: readToken }[ability];
  return { url, mayTry, ...methods };
}

export function baseUrl(written: string, origin: string): string {
  const url = parseBaseUrl(written);
  if (url) return url;
  throw new UserError(`${origin} must be a URL such as http://${DEFAULT_HTTP_ADDR}, with no password or query`);
}

const workloadPath = (name: string) => `/v1/workloads/${encodeURIComponent(name)}`;

const ofTenant = (tenant?: string) => (tenant === undefined ? '' : `?${new URLSearchParams({ tenant })}`);

function searchOf(query: object): URLSearchParams {
  const written = Object.entries(query).map(([name, value]): [string, string] => [name, String(value ?? '')]);
  return new URLSearchParams(written.filter(([, value]) => value !== ''));
}

/** Only our own 404 means that the thing is absent. Another program's 404 means that the address is wrong. */
function orAbsent<T>(reply: Promise<T>): Promise<T | undefined> {
  return reply.catch((error: unknown) => {
    if (error instanceof ApiError && error.code === 'not_found') return undefined;
    throw error;
  });
}

async function* streamEvents({ body }: Response): AsyncIterable<StreamEvent> {
  // Loaded late, because it loads the web streams, which `status --short` would wait for.
  const { EventSourceParserStream } = await import('eventsource-parser/stream');
  const messages = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { event, data, id } of messages ?? []) yield { event, data: JSON.parse(data), id } as StreamEvent;
}
