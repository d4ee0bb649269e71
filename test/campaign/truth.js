// What is true of a session, from the script and the processes themselves.
import { isMainBusy } from './steps.js';

/** What a living process is doing. */
function doing(p) {
  const agents = [p.main, ...p.subagents];
  const dialog = agents.find((agent) => agent.dialog)?.dialog;
  const behind = { subagents: p.subagents.length, shells: p.shells.length };
  const awaited = agents.filter(({ kind = 'foreground' }) => kind === 'foreground');
  const timeoutMs = Math.max(0, ...awaited.map(({ gate }) => gate?.timeoutMs ?? 0));
  const approved = agents.some(({ gate }) => gate?.wasApproved);
  const facts = {
    ...behind,
    dialog,
    timeoutMs,
    scheduled: p.isScheduled,
    approved,
    vetoed: p.isVetoed,
    unloggedAgents: p.subagents.filter(({ kind, isCarried }) => kind === 'teammate' || isCarried).length,
    lostAgents: p.hasLostAgents,
    mayStayFailed: p.mayStayFailed,
    shellCommand: p.main.gate?.isTyped,
    suspended: p.isSuspended,
  };
  if (isMainBusy(p)) {
    const on = p.asks('main') ? 'model' : p.asks('compaction') ? 'compaction' : 'tool';
    return { main: 'busy', on, after: p.ending?.how, ...facts };
  }
  return { main: p.ending?.how ?? 'new', cause: p.ending?.cause, objected: p.ending?.objected, ...facts };
}

export function truthOf(p) {
  const { mode, bare, plugin, exit, cutShort } = p;
  return { ...(cutShort?.doing ?? doing(p)), mode, bare, plugin, exit, signal: cutShort?.signal };
}

/** Remembers what a signal is about to cut off. */
export function cutBy(p, signal) {
  p.cutShort = { signal, doing: doing(p) };
}

/** The script's account of a turn must agree with the one that the process gave. */
export function contradiction(p) {
  const { main, signal } = truthOf(p);
  const result = p.results.at(-1);
  if (signal || !result || !p.exit) return undefined;
  const isWrong =
    main === 'busy' ||
    (['new', 'finished'].includes(main) && result.is_error) ||
    // A forked skill that fails exits 0, as a success.
    (main === 'failed' && !result.is_error && p.ending.cause !== 'fork');
  return isWrong
    ? `the script says ${main}, and the process ${result.subtype} (is_error: ${result.is_error})`
    : undefined;
}
