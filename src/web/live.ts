// Keeps the sessions up to date, and tracks whether they are. Only a heartbeat makes the page live.
import type { StreamEvents } from '../model/view.js';
import { isDenied, Refused, streamEvents } from './api.js';
import { agreesWithGauge, type Fleet, listFleet } from './fleet.js';

/** Three missed heartbeats. */
const STALE_AFTER_MS = 15_000;
const RETRY_MS = 2000;
/** One disagreement with the gauge can be a change in flight. This many in a row mean that an event was lost. */
const MAX_DISAGREEMENTS = 6;

export type StreamState = 'connecting' | 'live' | 'stale' | 'locked';

export interface Live {
  /** Absent until the sessions have been listed. */
  fleet?: Fleet;
  connection: StreamState;
  /** Of all the page's tabs, only this one keeps its stream in the background. */
  watchesHidden?: boolean;
  fault?: unknown;
  /** The last heartbeat's time on the sidecar's clock, and on ours. */
  heard?: { at: number; localAt: number };
}

/** On the sidecar's clock. It stands still while the page is not live, because later events are unknown. */
export function nowOf({ heard, connection }: Live): number {
  if (!heard) return Date.now();
  return heard.at + (connection === 'live' ? Date.now() - heard.localAt : 0);
}

export function follow(live: Live, onChange: () => void): { reconnect(): void } {
  let lastEventId: string | undefined;
  let disagreements = 0;
  let attempt = new AbortController();
  let timer: number | undefined;

  function become(connection: StreamState, fault?: unknown): void {
    live.connection = connection;
    live.fault = fault;
    if (connection === 'locked') live.fleet = lastEventId = undefined;
    onChange();
  }

  function hangUp(): void {
    attempt.abort();
    clearTimeout(timer);
  }

  function fail(fault: unknown): void {
    hangUp();
    become(isDenied(fault) ? 'locked' : 'stale', fault);
    if (!isDenied(fault)) timer = setTimeout(connect, RETRY_MS);
  }

  function expectHeartbeat(): void {
    clearTimeout(timer);
    timer = setTimeout(fail, STALE_AFTER_MS, new Refused(0, 'The sidecar or its database has stopped answering.'));
  }

  function onHeartbeat({ now, states }: StreamEvents['heartbeat']): void {
    live.heard = { at: Date.parse(now), localAt: Date.now() };
    disagreements = live.fleet && agreesWithGauge(live.fleet, states) ? 0 : disagreements + 1;
    expectHeartbeat();
    become('live');
    if (disagreements < MAX_DISAGREEMENTS) return;
    disagreements = 0;
    lastEventId = undefined;
    connect();
  }

  /** Events wait in the stream meanwhile, and are then applied on top of the list. */
  async function listAfresh(signal: AbortSignal): Promise<void> {
    clearTimeout(timer);
    if (live.connection !== 'stale') become('connecting');
    live.fleet = await listFleet(signal);
    expectHeartbeat();
  }

  async function read(signal: AbortSignal): Promise<void> {
    for await (const { event, data, id } of streamEvents(lastEventId, signal)) {
      if (event === 'reset') await listAfresh(signal);
      signal.throwIfAborted();
      lastEventId = id ?? lastEventId;
      if (event === 'session' && !data.canary) live.fleet?.set(data.id, data);
      if (event === 'expired') live.fleet?.delete(data.id);
      if (event === 'heartbeat') onHeartbeat(data);
      onChange();
    }
  }

  function connect(): void {
    hangUp();
    // A browser opens six connections to a host, so six tabs that each held a stream would block all others.
    if (document.hidden && !live.watchesHidden) return;
    attempt = new AbortController();
    const { signal } = attempt;
    expectHeartbeat();
    read(signal).then(
      () => signal.aborted || fail(new Refused(0, 'The sidecar closed the stream.')),
      (error) => signal.aborted || fail(error),
    );
  }

  function reconnect(): void {
    if (live.connection === 'live') become('connecting');
    connect();
  }

  // A tab that becomes visible may have been suspended.
  document.addEventListener('visibilitychange', () => (document.hidden && live.watchesHidden) || reconnect());
  // The lock passes to another tab when this one closes. Plain http has no locks, except on loopback.
  void navigator.locks?.request('claude-vitals-stream', () => {
    live.watchesHidden = true;
    if (document.hidden) connect();
    return new Promise(() => {});
  });
  connect();
  return { reconnect };
}
