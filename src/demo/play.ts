import { randomUUID } from 'node:crypto';
import type { Api } from '../client/api.js';
import { poll } from '../client/waiting.js';
import { DEMO_PREFIX } from '../model/events.js';
import { STATES_BY_URGENCY, type State } from '../model/states.js';
import type { SessionView } from '../model/view.js';
import { createActor } from './actor.js';
import { SCENES } from './scenes.js';

/** Long enough to try alerts. The demo's sessions then expire. */
export const DEMO_LIFETIME = '1h';
/** Longer than the lifetime, so that a busy session never stalls. */
const NEVER = '2h';
/** More than any scene spends, so that the sidecar's own budget stops none of them. */
const AMPLE_BUDGET_USD = 100;
/** The slowest scene needs one second of silence. The rest allows for a loaded sidecar. */
const SETTLE_MS = 10_000;

export interface Played {
  wanted: State;
  session: SessionView | undefined;
}

async function playScene(api: Api, wanted: State, counts: boolean): Promise<Played> {
  const { owner, workload, checks, play } = SCENES[wanted];
  const claude = createActor(api, (counts ? '' : DEMO_PREFIX) + randomUUID(), workload === undefined);
  await claude.register({
    owner,
    labels: { team: 'demo', ...(workload && { workload }) },
    checks,
    sources: 'both',
    expire_after: DEMO_LIFETIME,
    stall_after: NEVER,
    background_stall_after: NEVER,
    budget_usd: AMPLE_BUDGET_USD,
  });
  await play(claude);

  const lookUp = () => api.lookup(claude.rawId);
  return { wanted, session: await poll(lookUp, (session) => session?.state === wanted, SETTLE_MS) };
}

/** Plays ten new sessions in parallel. With `counts`, the sidecar treats them as real ones. */
export function playDemo(api: Api, counts = false): Promise<Played[]> {
  return Promise.all(STATES_BY_URGENCY.map((state) => playScene(api, state, counts)));
}
