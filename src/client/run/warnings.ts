import type { Settings } from '../../config/settings.js';
import { OLDEST_VERSION } from '../../model/manifest.js';
import type { Info } from '../api.js';
import { effectiveEnv, readableSettings } from '../init/layers.js';
import { routesOf, shownUrl } from '../init/telemetry-route.js';
import type { Plan } from './plan.js';

/** Where the run will differ from what the person may expect, to be said before it starts. */
export function warningsOf(plan: Plan, settings: Settings, info: Info, url: string): string[] {
  const { command, hooks, version, userSettings } = plan;
  const [own = {}] = readableSettings();
  const diverted = routesOf(effectiveEnv([own, userSettings])).find(
    ({ signal, base }) => base !== url && !info.forward.includes(signal),
  );
  return [
    command.forked && "the conversation goes on in a fork, since a run must know its session's id beforehand",
    hooks &&
      !version &&
      `Claude Code's version is unknown, so only the hooks of ${OLDEST_VERSION} are used. See --claude-version.`,
    settings.budget_enforce &&
      !info.budget_enforce &&
      'the budget will not be enforced: VITALS_BUDGET_ENFORCE is off in the running sidecar',
    info.budget_enforce && !hooks && "no budget can be enforced without hooks. Use Claude Code's --max-budget-usd.",
    diverted &&
      `this run's ${diverted.signal} go to the sidecar, not to ${shownUrl(diverted.base)}. VITALS_FORWARD passes them on.`,
  ].filter((warning) => typeof warning === 'string');
}
