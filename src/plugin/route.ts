// Finds the way to the sidecar, and what only a child process can tell about this process.

import type { EngineInterface, HttpInit, PluginOptions } from 'claude-code';
import { type PluginTarget, PRINT_PARENT_SESSION } from '../model/plugin.js';

export interface Route extends PluginTarget {
  /** For every request. */
  init: HttpInit;
  isOneShot: boolean;
  isRun: boolean;
  parentSession?: string;
}

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

/**
 * Prints the user's socket folder unless another user has made it, the session that started this process, and whether
 * Claude Code reads prompts from a stream.
 */
const LOOK_AROUND = `d=/tmp/claude-vitals-$(id -u); mkdir -m 700 "$d" 2>/dev/null; [ -O "$d" ] && [ ! -h "$d" ] && echo "$d"
echo "parent=$(${PRINT_PARENT_SESSION})"
{ cat /proc/$PPID/cmdline || ps -ww -o args= -p $PPID; } 2>/dev/null | tr '\\0' ' ' | grep -acv -e '--input-format[ =]stream-json'`;

export const isLoopback = (url: string) => LOOPBACK.test(new URL(url).hostname);

/** Claude Code sends even a loopback request through the proxy, which would get the session's id and the token. */
async function isProxied($: EngineInterface, url: string): Promise<boolean> {
  const proxies = [
    $.env.get('HTTP_PROXY'),
    $.env.get('http_proxy'),
    $.env.get('HTTPS_PROXY'),
    $.env.get('https_proxy'),
  ];
  const exempt = (await $.env.get('no_proxy')) || (await $.env.get('NO_PROXY')) || '';
  const { host, hostname } = new URL(url);
  const isExempt = exempt.split(/[,\s]+/).some((each) => ['*', host, hostname].includes(each));
  return (await Promise.all(proxies)).some(Boolean) && !isExempt;
}

/** Undefined if there is no safe way. The sidecar then judges by hooks and telemetry. */
export async function findRoute($: EngineInterface, options: PluginOptions): Promise<Route | undefined> {
  // `run` names its own listener here, so that whichever copy of the plugin loads reports to it.
  const given = await $.env.get('VITALS_PLUGIN');
  const target: PluginTarget = { ...options, ...JSON.parse(given || '{}') };
  const [token] = (await $.env.get('VITALS_TOKEN'))?.split(',') ?? [];
  const home = (await $.env.get('HOME')) ?? '';
  const { stdout } = await $.process.run(['sh', '-c', LOOK_AROUND]).catch(() => ({ stdout: '' }));
  const ownDir = /^\/.*/.exec(stdout)?.[0];

  const { url } = target;
  const { hostname, port } = new URL(url);
  const isAuto = target.socket === 'auto';
  const usual =
    ownDir && isLoopback(url) && `${ownDir}/${hostname.replace('localhost', '127.0.0.1')}-${port || 80}.sock`;
  const socketPath = (isAuto ? usual && (await $.fs.exists(usual)) && usual : target.socket) || undefined;
  if (/^\/tmp\/claude-vitals-\d+\//.test(socketPath ?? '') && !socketPath?.startsWith(`${ownDir}/`)) return undefined;
  if (!socketPath && isLoopback(url) && (await isProxied($, url))) return undefined;

  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token.trim()}` }) };
  return {
    ...target,
    spool: target.spool.replace(/^~\//, `${home}/`),
    init: { method: 'POST', headers, socketPath, redirect: 'manual' },
    isRun: !!given,
    parentSession: /^parent=(.+)$/m.exec(stdout)?.[1],
    isOneShot: /^1$/m.test(stdout),
  };
}
