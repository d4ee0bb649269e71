// A service starts without the shell's variables, so it gets those that `serve` would read in this shell.

import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { sameUrl } from '../../config/address.js';
import { SCHEMA, SETTING_NAMES, variableOf } from '../../config/schema.js';
import * as is from '../../config/values.js';
import type { Variables } from '../init/claude-settings.js';

/** The address is left out, because it is an argument in the unit. */
const CARRIED =
  /^(VITALS_(?!URL$|HTTP_ADDR$)\w+|OTEL_\w+|NODE_EXTRA_CA_CERTS|CLAUDE_CONFIG_DIR|XDG_STATE_HOME|TMUX_TMPDIR)$/;
const ENDPOINT = /^OTEL_EXPORTER_OTLP_(\w+_)?ENDPOINT$/;
const OTHER_PATHS = /^(VITALS_CONFIG|OTEL_\w+_(CERTIFICATE|CLIENT_KEY)|NODE_EXTRA_CA_CERTS|CLAUDE_CONFIG_DIR)$/;
const PATH_SETTINGS = SETTING_NAMES.filter((name) => SCHEMA[name].kind === is.path).map(variableOf);

const without = (variables: Variables, unwanted: (name: string, value: string) => boolean): Variables =>
  Object.fromEntries(Object.entries(variables).filter(([name, value]) => !unwanted(name, value)));
const withoutBackend = (variables: Variables) => without(variables, (name) => name.startsWith('OTEL_'));
const endpointsIn = (variables: Variables) => Object.values(without(variables, (name) => !ENDPOINT.test(name)));

/** Paths are made absolute. OTEL variables that point at the sidecar at `url` are Claude Code's, and are left out. */
export function shellSettings(url: string): Variables {
  const found: Variables = {};
  for (const [name, value = ''] of Object.entries(process.env)) {
    const isPath = PATH_SETTINGS.includes(name) || OTHER_PATHS.test(name);
    if (CARRIED.test(name)) found[name] = (isPath && value && is.path.parse(value)) || value;
  }
  const isOurs = (endpoint: string) => sameUrl(endpoint.replace(/\/v1\/\w+$/, ''), url);
  return endpointsIn(found).some(isOurs) ? withoutBackend(found) : found;
}

/**
 * In a relay's shell, VITALS_TOKEN is the gateway's, and would lock Claude Code out of the relay. A backend would get
 * each verdict twice, so it is kept only for forwarding. One gateway's token is never sent to another.
 */
function forRelay(earlier: Variables, { VITALS_TOKEN: _, ...now }: Variables): Variables {
  const isMoved = now.VITALS_RELAY_URL && now.VITALS_RELAY_URL !== earlier.VITALS_RELAY_URL;
  const forwards = now.VITALS_FORWARD ?? earlier.VITALS_FORWARD;
  return { ...(isMoved && { VITALS_RELAY_TOKEN: '' }), ...(forwards ? now : withoutBackend(now)) };
}

/** An earlier variable stays unless it is now set or emptied. One backend's headers are never sent to another. */
export function serviceVariables(earlier: Variables, given: Variables): Variables {
  const now = (given.VITALS_RELAY_URL ?? earlier.VITALS_RELAY_URL) ? forRelay(earlier, given) : given;
  const kept = endpointsIn(now).every((endpoint) => endpointsIn(earlier).includes(endpoint));
  return without({ ...(kept ? earlier : withoutBackend(earlier)), ...now }, (_, value) => value === '');
}

/** Naming a pane needs tmux, which a package manager may have put anywhere. */
export function servicePath(): string {
  const tmuxDir = process.env.PATH?.split(delimiter).find((dir) => existsSync(join(dir, 'tmux')));
  return [...new Set([tmuxDir ?? '/usr/bin', '/usr/bin', '/bin'])].join(delimiter);
}
