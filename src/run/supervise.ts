import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../client/api.js';
import { abortAfter } from '../client/waiting.js';
import { startAgent } from './agent.js';
import { createReporter } from './checks/reporter.js';
import type { RunResult } from './conclude.js';
import { worstOf } from './exit-codes.js';
import { finishRun } from './finish.js';
import type { AgentLink, LinkedRun } from './link.js';
import type { RunPlan } from './plan.js';
import { watchRun } from './stop-on.js';

/** The sidecar may be what hangs, so the deadline must not wait long for it. */
const LAST_LOOK_MS = 2000;

export async function supervise(run: LinkedRun, signals: AbortSignal): Promise<RunResult> {
  const { plan, sidecars, link } = run;
  const { options } = plan;
  const [stop, agentGone] = [new AbortController(), new AbortController()];
  const deadline = options.deadline ? [abortAfter(options.deadline, 'deadline')] : [];
  const cancel = AbortSignal.any([signals, stop.signal, ...deadline]);

  const agent = startAgent(link.argv, { ...plan.workspace.env, ...link.variables });
  const aborted = cancel.aborted ? undefined : once(cancel, 'abort').then(() => undefined);
  const watching = watchRun(run, agentGone.signal);
  const stoppedOn = await Promise.race([agent.exited.then(() => undefined), aborted, watching]);
  agentGone.abort();
  if (stoppedOn) stop.abort(stoppedOn === 'over_budget' ? 'the budget' : '--stop-on');

  const isOurChoice = stoppedOn !== undefined || cancel.reason === 'deadline';
  const atEnd = isOurChoice ? await lastLook(sidecars.api, link) : undefined;
  const stoppedWith: NodeJS.Signals | undefined = isOurChoice ? 'SIGTERM' : cancel.reason;
  if (stoppedWith) await agent.stop(stoppedWith);
  const { exitCode: agentExitCode, fault } = await agent.exited;

  return finishRun(run, { agentExitCode, stoppedOn, atEnd, fault, limit: limitBehind(plan, agentExitCode) }, cancel);
}

/** Claude Code exits 1 at either limit, and no event says which. The sidecar uses this only for an unfinished turn. */
function limitBehind({ command }: RunPlan, exitCode: number) {
  return exitCode === 1 && command?.has('max-turns') && !command.has('max-budget-usd') ? 'max_turns' : undefined;
}

async function lastLook(api: Api, { heardAt }: AgentLink) {
  const look = createReporter(api, [...heardAt.keys()]).sessions([]);
  const sessions = await Promise.race([look, sleep(LAST_LOOK_MS, [], { ref: false })]);
  const running = sessions.filter(({ view }) => !view.ended);
  return worstOf(running.length > 0 ? running : sessions)?.view;
}
