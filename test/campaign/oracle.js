// The states that are right for a truth, after so much silence. It follows docs/reference/states.md, and no code of the rules.
import { DEFAULT_POLICY } from '#dist/model/policy.js';

const { stallAfterMs, backgroundStallAfterMs } = DEFAULT_POLICY;
const AT_REST = {
  new: ['idle'],
  finished: ['outcome_unknown'],
  failed: ['failed'],
  interrupted: ['idle'],
  deferred: ['waiting_human'],
};

/** SIGKILL leaves no trace, unless `run` reports the exit or the plugin's watch closes. */
const isKnownGone = (p) => p.exit && (p.signal !== 'SIGKILL' || p.run || p.plugin);
const isAttended = (p) => p.mode === 'terminal';

function atRest(p) {
  // Another hook ended the turn. A headless process that stays for more input may be at rest or have failed.
  if (p.main === 'halted')
    return isAttended(p) ? ['idle'] : p.exit && p.mode === 'print' ? ['failed'] : ['idle', 'failed'];
  // Claude Code has overridden a hook's vetoes. Only the plugin sees that, and nothing says who was right.
  return p.objected && p.plugin ? ['uncertain'] : AT_REST[p.main];
}

function afterExit(p) {
  const cutShort = isAttended(p) ? 'idle' : 'failed';
  // `/compact` is no work of the agent's.
  if (p.main === 'busy' && p.on === 'compaction' && p.after === 'finished') return [cutShort, 'outcome_unknown'];
  if (p.main === 'busy') return [cutShort];
  if (!p.subagents && (!(p.shells || p.scheduled) || isAttended(p))) return atRest(p);
  return p.main === 'finished' ? [cutShort] : [cutShort, ...atRest(p)];
}

export function statesOfProcess(p, silenceMs) {
  if (isKnownGone(p)) return afterExit(p);
  // Its person has put the work aside, which is no stall.
  const isPutAside = (state) => p.suspended && ['working', 'stalled', 'waiting_background'].includes(state);
  return statesOfLiving(p, silenceMs).flatMap((state) =>
    isPutAside(state) ? ['uncertain', ...(state === 'stalled' ? [] : [state])] : state,
  );
}

function statesOfLiving(p, silenceMs) {
  if (p.main === 'failed') return ['failed'];
  if (p.mayStayFailed) return ['failed', ...statesOfProcess({ ...p, mayStayFailed: false }, silenceMs)];
  if (p.dialog) return ['waiting_human'];
  if (p.main === 'busy') return [silenceMs > Math.max(stallAfterMs, p.timeoutMs) ? 'stalled' : 'working'];
  const isOwed = p.subagents || (p.shells && !isAttended(p));
  const behind = isOwed && silenceMs > backgroundStallAfterMs ? 'stalled' : 'waiting_background';
  if (!p.subagents && !p.shells && !p.scheduled) return atRest(p);
  if (p.main === 'finished' || (p.subagents && p.main !== 'halted')) return [behind];
  return [behind, ...atRest(p)];
}

/** `processes` are one session's, in the order in which they last acted. */
export function statesOfSession(processes, silenceMs) {
  const latest = processes.findLast((p) => p.main !== 'new') ?? processes.at(-1);
  const isBusy = (p) => !p.exit && (['busy', 'failed'].includes(p.main) || p.subagents || p.shells || p.scheduled);
  const others = processes.filter((p) => p !== latest && isBusy(p));
  const own = statesOfProcess(latest, silenceMs);
  // A resume that has done nothing yet may leave the old verdict, or stand for itself.
  const unused = latest === processes.at(-1) ? [] : ['idle'];
  if (others.length === 0) return [...own, ...unused];
  const isGreen = (state) => state === 'outcome_unknown' || state === 'idle';
  return [...others.flatMap((p) => statesOfProcess(p, silenceMs)), ...own.filter((state) => !isGreen(state))];
}
