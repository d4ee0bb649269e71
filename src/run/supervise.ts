// One run from its start to its verdict.

import { setTimeout as sleep } from 'node:timers/promises';
import { abortAfter } from '../client/abort-after.js';
import type { Api } from '../client/api.js';
import { exitCodeOfSignal } from '../local/process-group.js';
import { startAgent } from './agent.js';
import { createReporter } from './checks/reporter.js';
import type { RunResult } from './conclude.js';
import { worstOf } from './exit-codes.js';
import { finishRun } from './finish.js';
import type { Link } from './link.js';
import type { Plan } from './plan.js';
import type { Sidecars } from './sidecars.js';
import { watchRun } from './stop-on.js';

/** The deadline must not wait long for a sidecar that may be the thing that hangs. */
const LAST_LOOK_MS = 2000;

export async function supervise(
  plan: Plan,
  sidecars: Sidecars,
  link: Link,
  { signals, stallAfterMs }: { signals: AbortSignal; stallAfterMs: number },
): Promise<RunResult> {
  const { options } = plan;
  const [stop, agentGone] = [new AbortController(), new AbortController()];
  const deadline = options.deadline ? [abortAfter(options.deadline, 'deadline')] : [];
  const cancel = AbortSignal.any([signals, stop.signal, ...deadline]);

  const agent = startAgent(link.argv, { ...plan.workspace.env, ...link.variables });
  const aborted = new Promise<undefined>((resolve) =>
    cancel.aborted ? resolve(undefined) : cancel.addEventListener('abort', () => resolve(undefined)),
  );
  const watching = watchRun(plan, stallAfterMs, sidecars, link, agentGone.signal);
  const stoppedOn = await Promise.race([agent.exited.then(() => undefined), aborted, watching]);
  agentGone.abort();
  if (stoppedOn) stop.abort(stoppedOn === 'over_budget' ? 'the budget' : '--stop-on');

  const isOurChoice = stoppedOn !== undefined || cancel.reason === 'deadline';
  const atEnd = isOurChoice ? await lastLook(sidecars.api, link) : undefined;
  const stoppedWith: NodeJS.Signals | undefined = isOurChoice ? 'SIGTERM' : cancel.reason;
  if (stoppedWith) await agent.stop(stoppedWith);
  const { exitCode: agentExitCode, fault } = await agent.exited;

  // Claude Code exits 0 on SIGINT, which without hooks would read as a finished turn.
  const told = stoppedWith && agentExitCode === 0 ? exitCodeOfSignal(stoppedWith) : agentExitCode;
  // SIGTERM may be an eviction, which nobody chose and which must page.
  const signalled = stoppedWith === 'SIGTERM' ? 'terminated' : 'cancelled';
  const limit = stoppedOn === 'over_budget' ? 'budget_exceeded' : limitBehind(plan, told);
  const stopped_by = stoppedWith && !isOurChoice ? signalled : limit;
  const result = await finishRun(plan, sidecars, link, { exit_code: told, stopped_by }, cancel);
  const faults = [...(fault ? [fault] : []), ...result.faults];
  return { ...result, ...(stoppedOn && { stoppedOn, interruption: undefined }), atEnd, agentExitCode, faults };
}

/** Claude Code exits 1 at either of its limits, and no event says which. The sidecar heeds this only for a turn cut off. */
function limitBehind({ command }: Plan, exitCode: number) {
  return exitCode === 1 && command?.has('max-turns') && !command.has('max-budget-usd') ? 'max_turns' : undefined;
}

async function lastLook(api: Api, { heardAt }: Link) {
  const look = createReporter(api, [...heardAt.keys()]).sessions([]);
  const sessions = await Promise.race([look, sleep(LAST_LOOK_MS, [], { ref: false })]);
  const running = sessions.filter(({ view }) => !view.ended);
  return worstOf(running.length > 0 ? running : sessions)?.view;
}
