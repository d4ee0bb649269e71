// Claude Code's sandbox takes an http hook for a network request: it blocks it in a headless run, and asks about it in
// a terminal. A command hook gets through. To allow loopback would too, but would open every local port to the agent.
import type { ClaudeSettings } from './settings-file.js';

export function blocksHttpHooks(weakestFirst: ClaudeSettings[], url: string): boolean {
  const sandboxes = weakestFirst.map(({ sandbox }) => Object(sandbox));
  const allowed = sandboxes.flatMap(({ network }) => Object(network).allowedDomains ?? []);
  const isOn = sandboxes.findLast(({ enabled }) => enabled !== undefined)?.enabled === true;
  return isOn && !allowed.includes(new URL(url).hostname);
}
