// Decides when to report: shortly after each change, and as a heartbeat. No hook waits for any of this, except the last.

import type { EngineInterface, PluginOptions, SessionEndReason } from 'claude-code';
import { type PluginReport, sumOf } from '../model/plugin.js';
import { forgetEnded, journal } from './journal.js';
import { findRoute, isLoopback, type Route } from './route.js';
import { introduce, keep, newStay, self, takeReport } from './stay.js';
import { post, spool, watch } from './transport.js';

/** Changes within this time share one report. */
const COALESCE_MS = 100;
/** Claude Code is idle for a moment before a queued prompt or a message starts the next turn. */
const SETTLE_MS = 400;
const RETRY_MS = 2000;
/** The longest that an exit waits for the last report. Claude Code allows 1500. */
const EXIT_WAIT_MS = { loopback: 500, remote: 1200 };
/** A report that has had no reply for this long shows that the sidecar hangs. */
const HUNG_MS = 1000;
/** Now and then a request hangs and never arrives. So a first try is short, and is repeated at once. */
const FIRST_TRY_MS = 1500;
const MAX_UNSENT = 8;

let route: Route | undefined;
let starting: Promise<unknown> | undefined;
let dueAt = Number.POSITIVE_INFINITY;
let timer: { cancel(): void } | undefined;
let postingSince: number | undefined;
let watched: string | undefined;
let hasExited = false;
let failures = 0;
let showCount: ((count: number) => void) | undefined;
let settlesAt = 0;
let leftSession: string | undefined;
/** The last reports of earlier stays, where there is no spool. */
const unsent: PluginReport[] = [];

const quietly = (work: Promise<unknown>) => work.catch(() => {});

/** `onCount` gets the number of other sessions that need their person. */
export function start($: EngineInterface, options: PluginOptions, onCount: typeof showCount) {
  showCount = onCount;
  async function connect(): Promise<void> {
    const [found] = await Promise.all([findRoute($, options), introduce($)]);
    // `init` and `run` start Claude Code with this variable, only to see whether the plugin works there.
    const proof = await $.env.get('VITALS_PLUGIN_PROOF');
    if (proof && found) await $.fs.write(proof, '');
    if (proof) return;
    route = found;
    reportIn($, 0);
  }
  starting = quietly(connect());
}

export function changed($: EngineInterface): void {
  reportIn($, COALESCE_MS);
}

/** Puts off the next report, so that it does not show a rest that lasts only a moment. */
export function settle($: EngineInterface): void {
  dueAt = Number.POSITIVE_INFINITY;
  settlesAt = performance.now() + SETTLE_MS;
  reportIn($, SETTLE_MS);
}

export const isSettling = () => performance.now() < settlesAt;

function reportIn($: EngineInterface, delayMs: number): void {
  const at = Math.max(performance.now() + delayMs, self.busy ? 0 : settlesAt);
  if (!route || hasExited || at >= dueAt) return;
  dueAt = at;
  timer?.cancel();
  timer = $.clock.after(Math.max(0, at - performance.now()), () => quietly(report($)));
}

async function report($: EngineInterface): Promise<void> {
  dueAt = Number.POSITIVE_INFINITY;
  if (postingSince !== undefined) return reportIn($, COALESCE_MS);
  if (!route || hasExited) return;
  postingSince = performance.now();
  let nextInMs = RETRY_MS;
  try {
    nextInMs = (await send($, route)) ?? RETRY_MS;
  } finally {
    postingSince = undefined;
    reportIn($, nextInMs);
  }
}

/** Resolves to the time until the next heartbeat, or to undefined if the report was not taken. */
async function send($: EngineInterface, to: Route): Promise<number | undefined> {
  while (unsent[0] && (await post($, to, unsent[0]))) unsent.shift();
  const sessionId = await $.session.id();
  // Not every change of session is announced.
  if ((self.stay.sessionId ?? sessionId) !== sessionId) await endStay($, 'resume', self.stay.sessionId ?? '');
  const { stay } = self;
  if (!stay.sessionId && sessionId === leftSession && Date.now() - stay.startedAt < RETRY_MS) return COALESCE_MS;
  stay.sessionId = sessionId;

  const state = await takeReport($, to, sessionId);
  if (stay !== self.stay) return COALESCE_MS;
  const { serial } = journal;
  quietly(keep($));
  const reply = await post($, to, state, failures === 0 ? FIRST_TRY_MS : undefined);
  failures = reply ? 0 : failures + 1;
  if (!reply) return failures === 1 ? COALESCE_MS : undefined;
  forgetEnded(serial);
  stay.acknowledgedUsage = sumOf(state.usage);
  stay.limitUsd = typeof reply.limit_usd === 'number' ? reply.limit_usd : undefined;
  journal.namesServers = reply.names_servers === true;
  if (watched !== stay.id) quietly(holdWatch($, to, state));
  return state.nextInMs;
}

/** A sidecar that does not watch says so with 204. Any other end leads to a report, and so to a new watch. */
async function holdWatch($: EngineInterface, to: Route, state: PluginReport): Promise<void> {
  watched = state.stay;
  const request = { session_id: state.session_id, stay: state.stay, wants_count: showCount !== undefined };
  const status = await watch($, to, request, (count) => watched === state.stay && showCount?.(count));
  if (status === 204 || watched !== state.stay) return;
  watched = undefined;
  showCount?.(0);
  reportIn($, status === 200 ? 0 : RETRY_MS);
}

export async function endStay($: EngineInterface, reason: SessionEndReason, sessionId: string): Promise<void> {
  await starting;
  if (!route) return;
  const goesOn = reason === 'clear' || reason === 'resume';
  hasExited = !goesOn;
  const last = await takeReport($, route, sessionId);
  last.end = reason === 'unload' ? 'unloaded' : reason === 'other' ? 'exited' : 'left';
  forgetEnded(journal.serial);
  if (!goesOn) return deliverLast($, route, last);

  leftSession = sessionId;
  self.stay = newStay();
  Object.assign(self.stay.spending, reason === 'clear' ? { seenUsd: 0 } : { isRestoring: true });
  quietly(deliverLast($, route, last));
  changed($);
}

async function deliverLast($: EngineInterface, to: Route, last: PluginReport): Promise<void> {
  const isHung = postingSince !== undefined && performance.now() - postingSince > HUNG_MS;
  const waitMs = isHung && hasExited ? 0 : EXIT_WAIT_MS[isLoopback(to.url) ? 'loopback' : 'remote'];
  if (await Promise.race([post($, to, last), $.clock.sleep(waitMs)])) return;
  if (to.spool) await spool($, to.spool, last);
  else if (unsent.length < MAX_UNSENT) unsent.push(last);
  else journal.dropped++;
}
