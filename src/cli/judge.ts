// The sidecar's own decoders and engine on a virtual clock, for `replay` and the library's `judge`.

import { Readable } from 'node:stream';
import type { Settings } from '../config/schema.js';
import { policyOf } from '../config/settings.js';
import { createEngine } from '../engine/engine.js';
import { viewOf } from '../health/view.js';
import type { Logger } from '../model/logger.js';
import { createHasher } from '../normalize/hasher.js';
import { createNormalizer } from '../normalize/normalizer.js';
import { payloadOf } from '../server/body.js';
import { createIntake, INGEST_ROUTES } from '../server/intake.js';
import { Refusal, refusalOf } from '../server/refusal.js';
import { openStore } from '../store/open.js';
import type { RecordedRequest } from './recording.js';

type Judging = { until: number | undefined; settings: Settings; warn(message: string): void };

/** Fixed, so that a recording gives the same ids each time. Whoever replays it has the raw ids anyway. */
const DEFAULT_KEY = 'claude-vitals replay';

export async function judgeRequests(requests: RecordedRequest[], { until, settings, warn }: Judging) {
  const record = () => {};
  const complain = (_fields: object, message: string) => warn(message);
  const log: Logger = { debug() {}, info() {}, warn: complain, error: complain };
  const limits = { maxSessions: settings.max_sessions, retention: settings };
  const store = await openStore({ location: { sqlite: ':memory:' }, keyFingerprint: '', record, log, ...limits });
  const hasher = createHasher(Buffer.from(settings.hash_key ?? DEFAULT_KEY));
  const normalizer = createNormalizer({ hasher, record, labelNames: settings.label_names });
  let now = 0;
  const engine = createEngine({ store, policy: policyOf(settings), record, log, clock: () => now, monitorGaps: false });
  const intake = createIntake(normalizer, engine, record);

  async function advanceTo(time: number): Promise<void> {
    now = Math.max(now, time);
    await engine.tick();
  }

  async function take({ place, path, headers, body }: RecordedRequest): Promise<void> {
    try {
      const route = INGEST_ROUTES.get(path.replace(/\?.*/s, ''));
      if (!route) throw new Refusal('no_route', `"path" must be one of ${[...INGEST_ROUTES.keys()].join(', ')}`);
      await intake(route, payloadOf(Readable.from([body]), headers, route.encodings));
    } catch (error) {
      const { code, status, message } = refusalOf(error);
      if (code === 'internal') throw error;
      // A live sidecar would have refused this one request and gone on.
      warn(`${place}: skipped, as the sidecar would answer ${status.http}: ${message}`);
    }
  }

  try {
    // The sort is stable, so the recordings of several sessions can simply be concatenated.
    for (const request of requests.toSorted((a, b) => a.at - b.at)) {
      if (until !== undefined && request.at > until) break;
      await advanceTo(request.at);
      await take(request);
    }
    await advanceTo(until ?? now);
    const { sessions } = await store.sessions.list({ limit: settings.max_sessions });
    return { sessions: sessions.map((session) => viewOf(session)), now };
  } finally {
    await store.close();
  }
}
