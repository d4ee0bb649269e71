// Closes the agent's link and gets the verdict, for `run` and the Action.

import { isSetByPolicy } from '../setup/init/layers.js';
import { managedTelemetry, suspectsForHooks } from '../setup/init/suspects.js';
import type { Exit } from './checks/reporter.js';
import { conclude, type RunResult } from './conclude.js';
import type { LinkedRun } from './link.js';
import type { RunPlan } from './plan.js';
import { withSharedVerdict } from './sidecars.js';

export async function finishRun(run: LinkedRun, exit: Exit, cancel: AbortSignal): Promise<RunResult> {
  const { plan, sidecars, link } = run;
  const { reporter, trail, unheard } = await link.close(exit, cancel.aborted);
  const result = await conclude({ ...plan, workspace: { ...plan.workspace, trail } }, sidecars.api, reporter, cancel);
  const others = `${unheard} other Claude Code ${unheard === 1 ? 'session' : 'sessions'}`;
  if (unheard > 0) result.costGaps.push(`${others} that the job started sent nothing`);
  result.advice = { hooks: whyNoHooks(plan), telemetry: whyNoTelemetry(plan) };
  return sidecars.uplink ? withSharedVerdict(result, sidecars.uplink, cancel.aborted) : result;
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
