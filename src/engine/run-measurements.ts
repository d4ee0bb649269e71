import type { Measurement } from '../model/catalogue.js';
import type { RunView } from '../model/runs.js';

/** They are taken from the run's row, so that the metrics and the history say the same. */
export function measurementsOf(run: RunView): Measurement[] {
  const { state, labels, started_at, ended_at, usage } = run;
  const version = run.claude_code_version ?? 'unknown';
  const measurements: Measurement[] = [
    { metric: 'runs', value: 1, attributes: { ...labels, state } },
    { metric: 'versionRuns', value: 1, attributes: { version, state } },
  ];
  if (ended_at !== null) {
    const value = (Date.parse(ended_at) - Date.parse(started_at)) / 1000;
    measurements.push({ metric: 'runDuration', value, attributes: labels });
  }
  if (usage.cost_usd !== null) {
    measurements.push(
      { metric: 'runCost', value: usage.cost_usd, attributes: labels },
      { metric: 'versionCost', value: usage.cost_usd, attributes: { version } },
    );
  }
  return measurements;
}
