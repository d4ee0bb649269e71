// Claude Code has one endpoint for each signal, so connecting telemetry may take it from somebody else.

import { UserError } from '../../model/errors.js';
import { additionsFor, type Setup } from './additions.js';
import type { Note } from './choose.js';
import type { Variables } from './claude-settings.js';
import { effectiveEnv, mergedVariables } from './layers.js';
import type { Installed } from './record.js';
import type { ClaudeSettings } from './settings-file.js';
import { contentSwitchesOn, shownUrl } from './telemetry-route.js';
import { foreignEndpoints } from './variables.js';

export interface Surroundings {
  managed: ClaudeSettings[];
  redirect?: boolean;
  note: Note;
}

export const KEEP_BOTH =
  "To keep both, start the sidecar with VITALS_FORWARD=logs,metrics and that backend's OTEL_EXPORTER_OTLP_* variables, and it passes the telemetry on.";

export const HOOKS_ALONE = 'To stay with hooks alone, start the sidecar with VITALS_SOURCES=hooks.';
const HELPER_HAZARD =
  "otelHeadersHelper will send its headers to the sidecar, and they outrank the sidecar's token. Remove it, and give a backend's headers to the sidecar in OTEL_EXPORTER_OTLP_HEADERS.";

const listed = (endpoints: string[]) => endpoints.map(shownUrl).join(' and ');

function telemetryMayMove({ file, url }: Installed, setup: Setup, { managed, redirect, note }: Surroundings): boolean {
  const all = [file.settings, ...managed];
  const endpoints = foreignEndpoints(effectiveEnv(all), mergedVariables(all), [setup.url, url]);
  if (endpoints.length === 0) return true;

  const byPolicy = Object.keys(mergedVariables(managed)).some((name) => /^OTEL_.*ENDPOINT$/.test(name));
  if (redirect && !byPolicy) {
    note(`Telemetry will no longer go straight to ${listed(endpoints)}. ${KEEP_BOTH}`);
    return true;
  }
  const next = byPolicy
    ? 'Managed settings choose it, so ask their administrator.'
    : 'Then run init --redirect. Without forwarding, that flag cuts the backend off.';
  note(
    `Telemetry already goes to ${listed(endpoints)}, and stays there. Where the plugin loads, the sidecar needs nothing more.\n` +
      `Without the plugin, only telemetry shows the cost and an approval. ${KEEP_BOTH} ${next}\n` +
      HOOKS_ALONE,
  );
  return false;
}

function noteHazards({ url }: Setup, theirs: ClaudeSettings, note: Note): void {
  if (theirs.otelHeadersHelper) note(HELPER_HAZARD);
  const switches = contentSwitchesOn(effectiveEnv([theirs]));
  if (switches.length > 0) note(`${switches.join(' and ')} will send content to ${url}, which has no use for it.`);
}

/** If the person has pointed our telemetry elsewhere, it still needs the other variables that we wrote. */
function stillInUse({ file, record }: Installed): Variables {
  const written = Object.entries(record?.undo.variables ?? {}).map(([name, { written }]) => [name, written] as const);
  const isKept = ([name, value]: (typeof written)[number]) =>
    name !== 'VITALS_TOKEN' && file.settings.env?.[name] === value;
  return Object.fromEntries(written.filter(isKept));
}

export function fittedAdditions(installed: Installed, theirs: ClaudeSettings, setup: Setup, host: Surroundings) {
  if (setup.sources === 'hooks') return additionsFor(setup, {});
  if (telemetryMayMove(installed, setup, host)) {
    noteHazards(setup, theirs, host.note);
    return additionsFor(setup, effectiveEnv([theirs]));
  }
  if (setup.sources === 'telemetry') throw new UserError('with --sources telemetry, that leaves nothing to connect');
  const { env, hooks } = additionsFor({ ...setup, sources: 'hooks' }, {});
  return { env: { ...stillInUse(installed), ...env }, hooks };
}
