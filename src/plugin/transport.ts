// Requests to the sidecar, and the spool for a last report that it did not take.

import type { EngineInterface } from 'claude-code';
import { type PluginReply, type PluginReport, REPORT_PATH, WATCH_PATH, type WatchRequest } from '../model/plugin.js';
import type { Route } from './route.js';

const POST_TIMEOUT_MS = 5000;
/** The most that Claude Code allows. The sidecar ends a watch before this. */
const WATCH_TIMEOUT_MS = 600_000;
/** A report is a few kilobytes, and at most about 150. */
const MAX_SPOOLED = 256;

/** Undefined if the sidecar did not take it. This is a stream, because a fetch in flight would delay the exit. */
export async function post(
  $: EngineInterface,
  route: Route,
  report: PluginReport,
  timeoutMs = POST_TIMEOUT_MS,
): Promise<PluginReply | undefined> {
  try {
    const init = { ...route.init, body: JSON.stringify(report), timeoutMs };
    const reply = $.http.stream(route.url + REPORT_PATH, init);
    let body = '';
    for await (const { text } of reply) body += text;
    return (await reply.result).ok ? Object(JSON.parse(body)) : undefined;
  } catch {
    return undefined;
  }
}

/** Holds a request open until it ends, and resolves to its status. Each line from the sidecar is a count of sessions. */
export async function watch($: EngineInterface, route: Route, request: WatchRequest, onCount: (count: number) => void) {
  const body = JSON.stringify(request);
  try {
    const held = $.http.stream(route.url + WATCH_PATH, { ...route.init, body, timeoutMs: WATCH_TIMEOUT_MS });
    for await (const { text } of held) onCount(Number(/(\d+)\n$/.exec(text ?? '')?.[1] ?? 0));
    return (await held.result).status;
  } catch {
    return undefined;
  }
}

/** The names start with the time, so the oldest file makes room. */
export async function spool($: EngineInterface, dir: string, report: PluginReport): Promise<void> {
  const names = (await $.fs.list(dir).catch(() => [])).map(({ name }) => name).sort();
  const evicted = names.slice(0, Math.max(0, names.length + 1 - MAX_SPOOLED));
  await Promise.allSettled(evicted.map((name) => $.fs.remove(`${dir}/${name}`)));
  const text = JSON.stringify({ ...report, dropped: report.dropped + evicted.length });
  await $.fs.write(`${dir}/${report.sentAt}-${report.stay}.json`, text);
}
