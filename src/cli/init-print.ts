// The forms of `init` that print something, and write nothing.

import { join, resolve } from 'node:path';
import type { Connection } from '../client/api.js';
import { DEFAULT_HTTP_ADDR, isLocal } from '../config/address.js';
import { shellWord } from '../config/shell.js';
import { socketOf } from '../config/socket.js';
import type { Info } from '../model/api.js';
import { UserError } from '../model/errors.js';
import { FIRST_PLUGIN_VERSION, isAtLeast } from '../model/manifest.js';
import type { Setup } from '../setup/init/additions.js';
import { additionsFor, managedAdditionsFor } from '../setup/init/additions.js';
import { askSidecar } from '../setup/init/choose.js';
import { RUNS_FROM_CACHE, uncopied } from '../setup/init/hook-install.js';
import type { Layer } from '../setup/init/layers.js';
import { readLayers } from '../setup/init/layers.js';
import { ourHooks } from '../setup/init/our-hooks.js';
import { managedPlugin, pluginTarget } from '../setup/init/plugin.js';
import { reasonAgainstRelay } from '../setup/init/relay.js';
import { PLUGIN_DIR } from '../setup/init/settings-paths.js';
import { managedTelemetry } from '../setup/init/suspects.js';
import { opsPortAside } from '../setup/service/ops-port.js';
import type { ServiceKind } from '../setup/service/units.js';
import { serviceUnit } from '../setup/service/units.js';
import { shellSettings } from '../setup/service/variables.js';
import { sidecarOf } from './claude-options.js';
import type { InitOptions } from './init-options.js';
import { note, setupFor } from './init-options.js';

const DROP_IN = 'claude-vitals.json';

const printJson = (value: object) => console.log(JSON.stringify(value, null, 2));

/** A printed unit may be saved where others can read it, so it holds no setting that could be a key. */
export async function printUnit(kind: ServiceKind, url: string): Promise<void> {
  const { VITALS_CONFIG, ...others } = shellSettings(url);
  console.log(serviceUnit(kind, url, { ...(VITALS_CONFIG && { VITALS_CONFIG }), ...(await opsPortAside()) }));
  const left = Object.keys(others).filter((name) => /^(OTEL|VITALS)_/.test(name));
  if (left.length > 0) note(`This unit lacks ${left.join(', ')}. claude-vitals service install writes one with them.`);
}

function fleetPlugin(setup: Setup, { pluginDir }: InitOptions) {
  if (setup.plugin === false || setup.sources === 'telemetry' || !isAtLeast(setup.version, FIRST_PLUGIN_VERSION))
    return undefined;
  if (!pluginDir && RUNS_FROM_CACHE) {
    note('This has no plugin, since claude-vitals runs from a cache. Install it, or give --plugin-dir.');
    return undefined;
  }
  const dir = resolve(pluginDir ?? PLUGIN_DIR);
  const how = dir === PLUGIN_DIR ? 'Install claude-vitals at the same path on each' : `Copy ${PLUGIN_DIR} there`;
  note(`Every machine needs the plugin in ${dir}. ${how}.`);
  return managedPlugin(dir, pluginTarget(setup, socketOf(setup.url, 0) && 'auto'));
}

/** A drop-in outranks the company's own file, so it leaves telemetry alone if that file sets it. */
function printDropIn(given: Setup, options: InitOptions): void {
  const { settings, managedDir } = options;
  const plugin = fleetPlugin(given, options);
  const setup = { ...given, withoutTools: plugin && options.toolHooks === false };
  const isTheirs = (layer: Layer) => ourHooks(layer.settings).length === 0 && !layer.path.endsWith(DROP_IN);
  const theirs = readLayers(settings, managedDir).filter(isTheirs);
  const decided = setup.sources === 'hooks' ? [] : managedTelemetry(theirs);
  if (decided.length > 0 && setup.sources === 'telemetry')
    throw new UserError(`the managed settings already set ${decided.join(', ')}`);
  if (decided.length > 0)
    note(`The managed settings already set ${decided.join(', ')}, so this connects only the hooks.`);
  printJson({ ...managedAdditionsFor(decided.length > 0 ? { ...setup, sources: 'hooks' } : setup), ...plugin });
  const path = join(managedDir, 'managed-settings.d', DROP_IN);
  note(`Save this as ${path}. Never replace managed-settings.json, which holds your policy.`);
}

/** The drop-in names only loopback. The gateway and its token go to each machine's service. */
async function printRelayDropIn(options: InitOptions, gateway: Connection, info: Info | undefined): Promise<void> {
  if (isLocal(gateway.url)) throw new UserError("--relay needs the gateway's address in --url");
  const local = { url: `http://${process.env.VITALS_HTTP_ADDR || DEFAULT_HTTP_ADDR}` };
  const reason = reasonAgainstRelay(info);
  if (reason) note(`Mind that ${reason}.`);
  printDropIn(await setupFor(options, gateway, info, undefined, { gateway, local }), options);
  const names = info ? ` VITALS_LABEL_NAMES=${info.label_names.join()}` : '';
  note(
    `Each user needs a relay: VITALS_RELAY_URL=${shellWord(gateway.url)} VITALS_RELAY_TOKEN=…${names} claude-vitals service install`,
  );
}

export async function printSettings(options: InitOptions): Promise<void> {
  const target = sidecarOf(options, {});
  // Managed settings are for other machines, so this machine's sidecar and user are irrelevant.
  const info = options.managed && isLocal(target.url) ? undefined : await askSidecar(target, note);
  if (options.managed && options.relay) return printRelayDropIn(options, target, info);
  if (options.managed) return printDropIn(await setupFor(options, target, info), options);
  const setup = await setupFor(options, target, info, { file: { path: options.settings, settings: {} } });
  const carrier = uncopied(setup.carrier);
  if (carrier.kind === 'path')
    note('These hooks need claude-vitals on the PATH. Install its tarball with npm install -g');
  printJson(additionsFor({ ...setup, carrier }, {}));
}
