// Passes a run on to a shared sidecar, in order for each session. During an outage, requests wait and the job goes on.

import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { type Connection, clientOn } from '../client/api.js';
import { isDenial } from '../client/hook/denial.js';
import { postHook, withoutContent } from '../client/hook/forward.js';
import { type ApiError, createSender } from '../client/request.js';
import { isLocal } from '../config/address.js';
import { isListening, socketOf } from '../config/socket.js';
import type { ExitRequest, JobRequest, OutcomeRequest, RunRequest } from '../model/api.js';
import type { Labels } from '../model/labels.js';
import { REPORT_PATH } from '../model/plugin.js';

/** A hook's command gives up after 2 s. */
const HOOK_WAIT_MS = 1000;
const START_WAIT_MS = 3000;
const RETRY_MS = 500;
/** `restarting` outlasts a restart. `absent` is for a sidecar that never answered, and for a cancelled job. */
const PATIENCE_MS = { restarting: 15_000, absent: 1500 };
const REQUESTS_AT_ONCE = 16;
const MAX_WAITING_BYTES = 64 * 2 ** 20;

/** A retry cannot help after these. It can after a 401, because the gateway may be about to learn the token. */
const REFUSED_FOR_GOOD = [400, 403, 413, 415];

export type Uplink = Awaited<ReturnType<typeof openUplink>>;

export async function openUplink(connection: Connection) {
  const closing = new AbortController();
  const sender = createSender(connection.url, closing.signal);
  const api = clientOn(sender, connection);
  const limit = pLimit(REQUESTS_AT_ONCE);
  /** Each session's last request. The tap caps the sessions. */
  const lanes = new Map<string, Promise<unknown>>();
  let [waiting, waitingBytes, dropped] = [0, 0, 0];
  let isBehind = false;
  let jobReports = 0;
  let [deliveredAt, deliveredLateAt] = [-Infinity, -Infinity];
  let failure: Error | undefined;
  let refusal: Error | undefined;

  const within = <T>(ms: number, work: Promise<T>) => Promise.race([work, sleep(ms, undefined, { ref: false })]);
  const greeting = api.info().catch((error: Error) => {
    failure = error;
    return undefined;
  });
  const info = await within(START_WAIT_MS, greeting);
  let known = info;
  const ownSocket = socketOf(api.url);
  const socket = ownSocket && (await isListening(ownSocket)) ? ownSocket : undefined;

  async function deliver(call: () => Promise<unknown>): Promise<unknown> {
    while (!closing.signal.aborted) {
      try {
        const reply = await call();
        failure = undefined;
        deliveredAt = performance.now();
        if (isBehind) deliveredLateAt = deliveredAt;
        return reply;
      } catch (error) {
        if (closing.signal.aborted) break;
        if (REFUSED_FOR_GOOD.includes(Object(error).status)) {
          refusal ??= error as Error;
          break;
        }
        [failure, isBehind] = [error as Error, true];
        await sleep(RETRY_MS, undefined, { ref: false });
      }
    }
    return undefined;
  }

  /** Resolves to the reply, or to undefined after `waitMs`. Behind a backlog it does not wait at all. */
  async function enqueue(rawId: string, bytes: number, call: () => Promise<unknown>, waitMs = HOOK_WAIT_MS) {
    if (waitingBytes + bytes > MAX_WAITING_BYTES) return void dropped++;
    waiting++;
    waitingBytes += bytes;
    const delivery = Promise.resolve(lanes.get(rawId)).then(async () => {
      const reply = await limit(deliver, call);
      waitingBytes -= bytes;
      if (--waiting === 0) isBehind = false;
      return { reply };
    });
    lanes.set(rawId, delivery);
    const delivered = isBehind ? undefined : await within(waitMs, delivery);
    if (!delivered && waiting > 0) isBehind = true;
    return delivered?.reply;
  }

  const post = (route: string, body: Buffer, contentType?: string) =>
    sender.send(route, { token: connection.token, body, contentType });

  const postAndRead = async (...request: Parameters<typeof post>) => (await post(...request)).arrayBuffer();

  /** The agent sends with the ingest token, which may be a team's although the outcome token is the fleet's. */
  async function tenant(): Promise<Labels | undefined> {
    known ??= await api.info();
    return known.tenant;
  }

  /** Without its checks the session would pass on the shared sidecar, so nothing more is sent. */
  function stopIfRefused(error: ApiError): never {
    if (REFUSED_FOR_GOOD.includes(error.status ?? 0)) {
      refusal ??= error;
      closing.abort();
    }
    throw error;
  }

  /** Why the shared sidecar lacks some of the run. Undefined if it has everything. */
  function lack(): string | undefined {
    if (refusal || waiting > 0 || (!info && deliveredAt < 0))
      return (refusal ?? failure)?.message ?? 'it does not answer';
    return dropped > 0 ? `${dropped} requests did not fit in the queue` : undefined;
  }

  return {
    api,
    /** Absent if the sidecar did not answer at the start. */
    info,
    lack,
    failure: () => failure,
    refusal: () => refusal,

    /** `mayResume`: a process started by itself. That is a new attempt if the shared sidecar's session has ended. */
    register(run: RunRequest, mayResume = false) {
      async function call(): Promise<void> {
        const new_attempt = run.new_attempt || (mayResume && (await api.lookup(run.session_id))?.ended);
        const { receipt } = await api.registerRun({ ...run, new_attempt, tenant: await tenant() }).catch(stopIfRefused);
        if (!receipt) throw new Error(`${api.url} answers, but it is not Claude Vitals`);
      }
      return enqueue(run.session_id, 0, call, info ? START_WAIT_MS : 0);
    },

    /** Of a job's reports that wait, only the newest is sent. */
    job(id: string, request: () => JobRequest) {
      const number = ++jobReports;
      async function call(): Promise<void> {
        if (number < jobReports) return;
        const labels = await tenant();
        await api.reportJob(id, { ...request(), tenant: labels }).catch(stopIfRefused);
      }
      return enqueue(id, 0, call, info ? START_WAIT_MS : 0);
    },

    exit: (exit: ExitRequest) => enqueue(exit.session_id, 0, () => api.reportExit(exit)),
    outcome(outcome: OutcomeRequest) {
      const startedAt = performance.now() - (outcome.duration_ms ?? 0);
      // The sidecar dates work by its arrival. A check must not seem to have begun before work that we delivered late.
      const duration = () => Math.floor(performance.now() - Math.max(startedAt, deliveredLateAt));
      return enqueue(outcome.session_id, 0, () => api.reportOutcome({ ...outcome, duration_ms: duration() }));
    },

    /** Resolves to whether the sidecar denies the call. Content goes only to the user's own sidecar, or the pod's. */
    async hook(rawId: string, event: unknown, whole: Buffer): Promise<boolean> {
      const body = socket || (isLocal(api.url) && info?.gateway === false) ? whole : Buffer.from(withoutContent(event));
      const call = socket
        ? () => postHook({ url: api.url, socket, signal: closing.signal }, body)
        : async () => (await post('/v1/hooks', body)).json();
      return isDenial(await enqueue(rawId, body.length, call));
    },

    /** Resolves to the sidecar's reply, if it comes in time. */
    report: (rawId: string, body: Buffer) =>
      enqueue(rawId, body.length, async () => (await post(REPORT_PATH, body)).json()),

    telemetry: (rawId: string, route: string, body: Buffer, contentType: string) =>
      enqueue(rawId, body.length, () => postAndRead(route, body, contentType)),

    /** The agent's own reports carry only the ingest token, which the sidecar may rightly refuse. */
    agentsReport: (rawId: string, route: string, body: Buffer) =>
      enqueue(rawId, body.length, () => postAndRead(route, body).catch(() => {})),

    /** Waits while the queue makes progress. */
    async drain(isHurried: boolean): Promise<void> {
      const startedAt = performance.now();
      const isInTime = () =>
        isHurried || deliveredAt < 0
          ? performance.now() - startedAt < PATIENCE_MS.absent
          : performance.now() - Math.max(startedAt, deliveredAt) < PATIENCE_MS.restarting;
      while (waiting > 0 && !closing.signal.aborted && isInTime()) await sleep(20);
    },

    close: () => closing.abort(),
  };
}
