import { basename } from 'node:path';
import { OLDEST_VERSION } from '../model/manifest.js';
import { causesIn, type GatePlan, type RunPlan } from './plan.js';
import type { Sidecars } from './sidecars.js';

const INTERPRETER = /^(node|bun|deno|tsx|uv|python[\d.]*)$/;

export function budgetWarning({ options, budgetUsd }: GatePlan): string | undefined {
  if (budgetUsd || !causesIn(options).includes('over_budget')) return undefined;
  return "no --budget-usd was given, so over_budget depends on the sidecar's own budget";
}

export function warningsOf(plan: RunPlan, { uplink }: Sidecars): string[] {
  const { command, hooks, hasPlugin, version, theirs } = plan;
  const url = uplink?.api.url;
  const lack = uplink?.lack();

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
    theirs?.how === 'left' &&
      command &&
      !hasPlugin &&
      "Claude Code's telemetry stays where it goes now, and the plugin did not load, so this run learns no cost.",
  ].filter((warning) => typeof warning === 'string');
}
