// What this process is doing, and what has ended since the sidecar last acknowledged a report.

import { type Activity, type ActivityOf, MAX_ACTIVITIES, type Mark } from '../model/plugin.js';
import { toolName, toolOrServerName } from '../normalize/allowlist.js';

export interface Journal {
  serial: number;
  activities: Activity[];
  dropped: number;
  spokeOfWorktree?: boolean;
  /** The sidecar has asked for the names of MCP servers. */
  namesServers?: boolean;
}

export const journal: Journal = { serial: 0, activities: [], dropped: 0 };

export const nameOfTool = (tool: string) => (journal.namesServers ? toolOrServerName(tool) : toolName(tool));

export const mark = (): Mark => ({ serial: ++journal.serial, at: Date.now() });

export function open<K extends Activity['kind']>(kind: K): ActivityOf<K>[] {
  return journal.activities.filter((each): each is ActivityOf<K> => each.kind === kind && !each.ended);
}

export const turnOf = (agent: string | undefined) => open('turn').find((turn) => turn.agent === agent);

/** An agent hook makes calls and has no turn. Its work counts as the main agent's. */
export const ownerOf = (agent: string | undefined) => turnOf(agent)?.agent;

export function begin<A extends Activity>(activity: A): A {
  const { activities } = journal;
  if (activities.push(activity) > MAX_ACTIVITIES) {
    const oldestEnded = activities.findIndex(({ kind, ended }) => ended && kind !== 'turn');
    const anyEnded = activities.findIndex(({ ended }) => ended);
    activities.splice(oldestEnded < 0 ? anyEnded : oldestEnded, 1);
    journal.dropped++;
  }
  return activity;
}

export function end(activity: Activity): void {
  activity.ended ??= mark();
  progress(activity.agent);
}

export function progress(agent: string | undefined): void {
  const turn = turnOf(agent);
  if (turn) turn.progressed = mark();
}

/** Forgets what had ended by the mark with this serial. */
export function forgetEnded(serial: number): void {
  journal.activities = journal.activities.filter(({ ended }) => !ended || ended.serial > serial);
}
