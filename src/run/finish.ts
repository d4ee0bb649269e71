// Closes the agent's link and gets the verdict, for `run` and the Action.

import { exitCodeOfSignal } from '../local/process-group.js';
import type { StopCause } from '../model/states.js';
import { isSetByPolicy } from '../setup/init/layers.js';
import { managedTelemetry, suspectsForHooks } from '../setup/init/suspects.js';
import type { Interruption } from './checks/interruption.js';
import type { Exit } from './checks/reporter.js';
import { reasonOfStop } from './ci-timeouts.js';
import { conclude, flushExports, type RunResult } from './conclude.js';
import type { LinkedRun } from './link.js';
import type { RunPlan } from './plan.js';
import { notHeard, withSharedVerdict } from './sidecars.js';

/** What is known as the agent's process, or its step, has ended. */
export interface AgentEnd extends Pick<RunResult, 'stoppedOn' | 'atEnd' | 'stopReason'> {
  agentExitCode: number;
  /** The limit of its own at which it seems to have stopped. */
  limit?: StopCause;
  fault?: string;
}

function exitOf({ agentExitCode, stoppedOn, stopReason, limit }: AgentEnd, signal: Interruption | undefined): Exit {
  // Claude Code exits 0 on SIGINT, which without hooks would read as a finished turn.
  const stoppedWith = signal === 'deadline' || stoppedOn ? 'SIGTERM' : signal;
  const exit_code = stoppedWith && agentExitCode === 0 ? exitCodeOfSignal(stoppedWith) : agentExitCode;
  if (stoppedOn || signal === 'deadline')
    return { exit_code, stopped_by: stoppedOn === 'over_budget' ? 'budget_exceeded' : undefined };
  return { exit_code, stopped_by: signal ? (stopReason === 'cancelled' ? 'cancelled' : 'terminated') : limit };
}

export async function finishRun(run: LinkedRun, agent: AgentEnd, cancel: AbortSignal): Promise<RunResult> {
  const { plan, sidecars, link } = run;
  const { stoppedOn, atEnd, agentExitCode, fault } = agent;
  const signal: Interruption | undefined = stoppedOn ? undefined : cancel.reason;
  const stopReason = agent.stopReason ?? (signal && (await reasonOfStop(signal)));
  const { reporter, trail, unheard } = await link.close(exitOf({ ...agent, stopReason }, signal), cancel.aborted);
  const result = await conclude({ ...plan, workspace: { ...plan.workspace, trail } }, reporter, cancel);
  const others = `${unheard} other Claude Code ${unheard === 1 ? 'session' : 'sessions'}`;
  if (unheard > 0) result.costGaps.push(`${others} that the job started sent nothing`);
  if (fault) result.faults.unshift(fault);
  const own: RunResult = {
    ...result,
    job: link.job.id,
    interruption: stoppedOn ? undefined : result.interruption,
    stopReason: stopReason ?? result.stopReason,
    stoppedOn,
    atEnd,
    agentExitCode,
    advice: { hooks: whyNoHooks(plan), telemetry: whyNoTelemetry(plan) },
  };
  return closeJob(run, sidecars.uplink ? await withSharedVerdict(own, sidecars.uplink, cancel.aborted) : own, cancel);
}

async function closeJob(
  { plan, link, sidecars }: LinkedRun,
  result: RunResult,
  cancel: AbortSignal,
): Promise<RunResult> {
  const { own, uplink } = sidecars;
  await link.job.close(plan, result).catch(({ message }: Error) => result.faults.push(message));
  await uplink?.drain(cancel.aborted || !!result.isUnreported);
  if (result.isUnreported) return result;
  const lack = uplink?.lack();
  if (uplink && lack) return notHeard(result, uplink, lack);
  return { ...result, faults: [...result.faults, ...(await flushExports(uplink?.api ?? own))] };
}

function whyNoHooks({ hooks, sideloads, command, layers }: RunPlan): string[] {
  const suspects = suspectsForHooks(layers).map(({ message }) => message);
  if (!command && hooks && !sideloads) suspects.push('disableSideloadFlags is set in the managed settings');
  return hooks || suspects.length > 0 ? suspects : ["Claude Code's flags turn hooks off"];
}

function whyNoTelemetry({ command, layers }: RunPlan): string[] {
  const byPolicy = managedTelemetry(layers);
  if (byPolicy.length > 0) return [`the managed settings set ${byPolicy.join(', ')}`];
  if (isSetByPolicy(layers, 'otelHeadersHelper')) return ['otelHeadersHelper is set in the managed settings'];
  // A program is connected through its environment, which a settings file outranks.
  const isOutranked = !command && layers.some(({ settings }) => settings.env?.OTEL_EXPORTER_OTLP_LOGS_ENDPOINT);
  return isOutranked ? ['a settings file sets OTEL_EXPORTER_OTLP_LOGS_ENDPOINT, which agentOptions() overrides'] : [];
}
