// Turns a recording into events, and steps one session through them.
import { step } from '#dist/correlate/step.js';
import { REPORT_PATH, WATCH_PATH } from '#dist/model/plugin.js';
import { DEFAULT_POLICY } from '#dist/model/policy.js';
import { createHasher } from '#dist/normalize/hasher.js';
import { createNormalizer } from '#dist/normalize/normalizer.js';

/** The sidecar waits this long after a watch has closed. */
const WATCH_GRACE_MS = 5000;

const hasher = createHasher(Buffer.from('key'));
const normalizer = createNormalizer({ hasher, record() {}, labelNames: [] });

function closedWatch({ session_id, stay }) {
  const note = { source: 'note', kind: 'watch_closed', stay: hasher.digest(stay), isAlive: false };
  return { events: [[hasher.sessionId(session_id), [note]]] };
}

const READERS = {
  '/v1/hooks': (json) => normalizer.hook(json),
  '/v1/runs': (json) => normalizer.run(json),
  '/v1/runs/exit': (json) => normalizer.runExit(json),
  [REPORT_PATH]: (json, readAt) => normalizer.report(json, undefined, readAt),
  [WATCH_PATH]: closedWatch,
};

export async function decode(lines) {
  const requests = [];
  const marks = [];
  for (const { path, json, isSpooled, ...line } of lines) {
    const at = Date.parse(line.at);
    if (!path) marks.push({ ...line, at });
    else {
      const batch =
        READERS[path]?.(json, isSpooled ? at : undefined) ??
        (await normalizer.otlp(path.slice(4), 'json', Buffer.from(JSON.stringify(json))));
      requests.push({ sentAt: at, at, path, events: [...batch.events] });
    }
  }
  return { requests, marks };
}

/** A process that lives on repeats its last report. To save time, one heartbeat stands for all until the next look. */
function heartbeats(arrivals, times, beats) {
  const last = new Map();
  for (const { at, events } of arrivals) {
    const event = events.at(-1);
    if (event.kind === 'watch_closed') last.set(event.stay, { event: { number: Infinity, end: true } });
    else if (event.kind === 'report' && event.number > (last.get(event.stay)?.event.number ?? 0))
      last.set(event.stay, { at, event });
  }
  const living = [...last.values()].filter(({ at, event }) => !event.end && beats(event, at));
  return living.flatMap(({ at, event }) =>
    times.map((until, i) => {
      const beatAt = i === 0 ? Math.min(at + event.nextInMs, until) : times[i - 1] + 1;
      const [sentAt, madeAt] = [event.sentAt, event.madeAt].map((time) => time + beatAt - at);
      const beat = { ...event, number: event.number + i + 1, sentAt, madeAt, nextInMs: until - beatAt };
      return { at: beatAt, events: [beat] };
    }),
  );
}

/** The session's status at each of `times`, and its transitions on the way. `beats` says whose heartbeats go on. */
export function replay(id, requests, { times = [], gaps = [], beats = () => false }) {
  const arrivals = requests
    .map(({ at, events }) => ({ at, events: new Map(events).get(id) }))
    .map(({ at, events }) =>
      events[0].kind === 'watch_closed'
        ? { at: at + WATCH_GRACE_MS, events: [{ ...events[0], agoMs: WATCH_GRACE_MS }] }
        : { at, events },
    )
    .sort((a, b) => a.at - b.at);
  const looks = times.map((at) => ({ at, events: [], isLook: true }));
  const all = [...arrivals, ...heartbeats(arrivals, times, beats), ...looks].sort((a, b) => a.at - b.at);

  let session;
  const [statuses, transitions] = [[], []];
  for (const { at: now, events, isLook } of all) {
    const change = step(id, session, events, { now, policy: DEFAULT_POLICY, gaps: gaps.filter(({ to }) => to <= now) });
    session = change.session;
    transitions.push(...change.evidence.filter(({ kind }) => kind === 'transition'));
    if (isLook) statuses.push(session?.status);
  }
  return { statuses, transitions };
}
