import { listIn } from '../../config/lists.js';
import { labelHeader } from '../../model/labels.js';
import { hookSettings, type Variables } from './claude-settings.js';
import type { Carrier } from './hook-commands.js';
import type { Additions } from './merge.js';
import type { Choices } from './record.js';
import { fittedVariables } from './variables.js';

export type Setup = Choices & { version: string; token?: string; carrier: Carrier; withoutTools?: boolean };

/** `current` is Claude Code's environment without us. */
export function additionsFor(setup: Setup, current: Variables): Additions {
  const { sources, token, owner, labels, temporality } = setup;
  const wiring = { ...setup, cumulative: temporality === 'cumulative' };
  const hooks = sources === 'telemetry' ? {} : hookSettings(wiring);
  if (sources === 'hooks') return { env: token ? { VITALS_TOKEN: token } : {}, hooks };
  return { env: fittedVariables(wiring, { ...(owner && { owner }), ...labels }, current), hooks };
}

/**
 * A settings file's OTEL_RESOURCE_ATTRIBUTES replaces the shell's whole value, in which each person names the owner. So
 * a fleet's labels go in headers, unless the settings name the owner too.
 */
export function managedAdditionsFor(setup: Setup): Additions {
  if (setup.owner || !setup.labels || setup.sources === 'hooks') return additionsFor(setup, {});
  const { env, hooks } = additionsFor({ ...setup, labels: undefined }, {});
  const headers = listIn(env.OTEL_EXPORTER_OTLP_HEADERS);
  for (const [name, value] of Object.entries(setup.labels))
    headers.push(`${labelHeader(name)}=${encodeURIComponent(value)}`);
  return { env: { ...env, OTEL_EXPORTER_OTLP_HEADERS: headers.join() }, hooks };
}
