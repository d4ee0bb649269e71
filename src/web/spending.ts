// The cost comes from the history, so it stays when a session expires.
import type { Reply } from '../model/api.js';
import { recentSpending } from '../model/figures.js';
import type { SessionView } from '../model/view.js';
import { getJson } from './api.js';
import { dollars } from './format.js';
import { createRefresh } from './refresh.js';

let text = '';

export const spending = () => text;

async function load(): Promise<void> {
  text = await recentSpending(
    (period) => getJson<Reply<'historySummary'>>('v1/history/summary', period),
    dollars,
  ).catch(() => '');
}

/** Each request adds up two days of runs. */
const refresh = createRefresh(load, { pauseMs: 10_000, lastsMs: 60_000 });

export function keepSpending(sessions: SessionView[], onChange: () => void): void {
  refresh(`${sessions.length} ${sessions.reduce((sum, { usage }) => sum + usage.cost_usd, 0)}`, onChange);
}
