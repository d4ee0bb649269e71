import { basename } from 'node:path';
import { OLDEST_VERSION } from '../model/manifest.js';
import { effectiveEnv } from '../setup/init/layers.js';
import { managedTelemetry } from '../setup/init/suspects.js';
import { routesOf, shownUrl } from '../setup/init/telemetry-route.js';
import { causesIn, type GatePlan, type RunPlan } from './plan.js';
import type { Sidecars } from './sidecars.js';

const INTERPRETER = /^(node|bun|deno|tsx|uv|python[\d.]*)$/;

export function budgetWarning({ options, budgetUsd }: GatePlan): string | undefined {
  if (budgetUsd || !causesIn(options).includes('over_budget')) return undefined;
  return "no --budget-usd was given, so over_budget depends on the sidecar's own budget";
}

export function warningsOf(plan: RunPlan, { info, uplink }: Sidecars): string[] {
  const { command, hooks, version, userSettings, layers } = plan;
  const url = uplink?.api.url;
  const own = layers.find(({ scope }) => scope === 'user')?.settings ?? {};
  const lack = uplink?.lack();
  const diverted = routesOf(effectiveEnv([own, userSettings])).find(
    ({ signal, base }) => base !== url && !info.forward.includes(signal),
  );
  // A program is connected through its environment, which a settings file outranks.
  const inFile = Object.keys(own.env ?? {}).includes('OTEL_EXPORTER_OTLP_LOGS_ENDPOINT');
  const kept =
    !command && inFile && routesOf(effectiveEnv([own])).find(({ signal, base }) => signal === 'logs' && base !== url);
  return [
    command?.forked && "the conversation goes on in a fork, since a run must know its session's id beforehand",
    command &&
      hooks &&
      !version &&
      `Claude Code's version is unknown, so only the hooks of ${OLDEST_VERSION} are used. See --claude-version.`,
    command &&
      !command.launcher &&
      INTERPRETER.test(basename(plan.words[0] ?? '')) &&
      'this command gets two more flags, which it must pass to Claude Code. For an Agent SDK program, use --program.',
    budgetWarning(plan),
    lack && `${url} has not taken the run, which goes on and is judged locally: ${lack}`,
    kept &&
      `Claude Code's settings send its logs to ${shownUrl(kept.base)}, so this run may learn no cost. agentOptions() in the program overrides them.`,
    diverted &&
      !kept &&
      managedTelemetry(layers).length === 0 &&
      `this run's ${diverted.signal} go to the sidecar, not to ${shownUrl(diverted.base)}. VITALS_FORWARD passes them on.`,
  ].filter((warning) => typeof warning === 'string');
}
