// What holds the agent back: MCP servers that are down, and the account's limits.

import type { EngineInterface, SessionRateLimit } from 'claude-code';
import { MAX_DOWN_SERVERS, PLAN_WINDOWS, type PlanLimit } from '../model/plugin.js';
import { oneOf, toolOfServer } from '../normalize/allowlist.js';
import { nameOfTool } from './journal.js';

/** A person signs in to a server when they want it. With nobody there, it never connects. */
export async function downServers($: EngineInterface, attended: boolean): Promise<string[] | undefined> {
  const servers = await $.state.get({ plugin: 'engine', key: 'servers' }).catch(() => undefined);
  return servers?.value
    ?.filter(({ state }) => state === 'failed' || (state === 'needs-auth' && !attended))
    .slice(0, MAX_DOWN_SERVERS)
    .map(({ name }) => nameOfTool(toolOfServer(name)));
}

export function mostUsed(limits: SessionRateLimit[]): PlanLimit | undefined {
  const [limit] = limits.toSorted((a, b) => b.percentUsed - a.percentUsed);
  if (!limit) return undefined;
  const { kind, percentUsed, resetsAt = '' } = limit;
  return { window: oneOf(PLAN_WINDOWS, kind) ?? 'other', percentUsed, resetsAt: Date.parse(resetsAt) || undefined };
}
