import type { Connection } from '../client/api.js';
import { isLocal, sameUrl } from '../config/address.js';
import { loadSettings } from '../config/settings.js';
import type { Info } from '../model/api.js';
import { UserError } from '../model/errors.js';
import type { Sources } from '../model/policy.js';
import type { Setup } from '../setup/init/additions.js';
import { askSidecar } from '../setup/init/choose.js';
import type { Connecting } from '../setup/init/connection.js';
import { planConnecting, planDisconnecting } from '../setup/init/connection.js';
import { describe } from '../setup/init/describe.js';
import { effectiveEnv, readManaged } from '../setup/init/layers.js';
import { ourHooks } from '../setup/init/our-hooks.js';
import { changesFile } from '../setup/init/plan.js';
import { anyRecords, type Installed, installedIn } from '../setup/init/record.js';
import { gatewayBehind, planRelay, type Relay, reasonAgainstRelay } from '../setup/init/relay.js';
import { readSettingsFile } from '../setup/init/settings-file.js';
import { projectSettingsPaths, userSettingsPath } from '../setup/init/settings-paths.js';
import { routeOf } from '../setup/init/telemetry-route.js';
import { isAnswering, planService, uninstallService } from '../setup/service/install.js';
import { clashesWithExporter } from '../setup/service/ops-port.js';
import { readServiceRecord } from '../setup/service/record.js';
import { sidecarOf } from './claude-options.js';
import { confirmed } from './confirm.js';
import type { InitOptions } from './init-options.js';
import { note, parseInit, setupFor } from './init-options.js';
import { printSettings, printUnit } from './init-print.js';
import { offerService } from './service.js';

/** The events' final destination. For a relay's address, that is its gateway. */
function targetOf(options: InitOptions, installed?: Installed): Connection {
  const own = { url: installed?.url, token: installed?.file.settings.env?.VITALS_TOKEN };
  const named = sidecarOf(options, gatewayBehind(own.url) ?? own);
  const gateway = gatewayBehind(named.url);
  return gateway && installed?.record ? { url: gateway.url, token: named.token ?? gateway.token } : named;
}

/** Undefined where the hooks go straight to the target. */
async function relayFor(options: InitOptions, installed: Installed, target: Connection, info?: Info) {
  const isRelayed = sameUrl(gatewayBehind(installed.url)?.url, target.url);
  const isNamed = (options.url || process.env.VITALS_URL) && !isLocal(target.url);
  const isDeclined = options.direct || installed.record?.choices.direct || isOfProject(options);
  if (!options.relay && (isDeclined || !(isRelayed || isNamed))) return undefined;
  try {
    const reason = reasonAgainstRelay(info);
    if (reason && !options.relay && !isRelayed) throw new UserError(reason);
    if (reason) note(`Mind that ${reason}.`);
    return await planRelay(target, info);
  } catch (error) {
    if (!(error instanceof UserError) || options.relay || isRelayed) throw error;
    note(`The hooks go straight to ${target.url}, with no relay: ${error.message.split(/\.(\s|$)/)[0]}.`);
    return undefined;
  }
}

const isOfProject = ({ settings }: InitOptions) =>
  settings !== userSettingsPath() && projectSettingsPaths().includes(settings);

/** Resolves to whether the plan was carried out. */
async function offer(connecting: Connecting, { yes }: InitOptions, afterwards: string): Promise<boolean> {
  const { plan, pluginLine } = connecting;
  const changes = changesFile(plan) || pluginLine !== undefined;
  if (changes) console.log(`${[describe(plan), pluginLine ?? []].flat().join('\n')}\n`);
  if (changes && !yes && !(await confirmed('Write this?'))) {
    process.exitCode = 1;
    console.log('Nothing was written.');
    return false;
  }
  await connecting.carryOut();
  console.log(changes ? afterwards : `Nothing to change in ${plan.file.path}.`);
  return true;
}

async function remove(installed: Installed, options: InitOptions): Promise<void> {
  const service = readServiceRecord();
  const managed = readManaged(options.managedDir);
  const isNeeded = anyRecords(installed.file.path) || managed.some((settings) => ourHooks(settings).length > 0);
  const done = 'Removed. Sessions that start from now on are not connected.';
  if (!(await offer(planDisconnecting(installed), options, done)) || !service) return;
  if (isNeeded) return console.log('The service stays, since other settings are still connected.');
  if (options.yes || (await confirmed('Remove the service? Its sessions and history stay.')))
    console.log(await uninstallService());
  else console.log('The service stays. claude-vitals service uninstall removes it, and keeps its data.');
}

/** Resolves to whether a sidecar answers afterwards. */
async function offerSidecar({ url, token }: Setup, sources: Sources, options: InitOptions): Promise<boolean> {
  const answers = await isAnswering({ url, token });
  if (!isLocal(url)) return answers;
  if (answers && !readServiceRecord()) {
    const advice = 'To start one at each login, stop it and run: claude-vitals service install';
    console.log(`A sidecar runs already. ${advice}`);
    return true;
  }
  try {
    const plan = await planService(url, { VITALS_SOURCES: sources === 'both' ? '' : sources });
    return (answers && plan.isInstalled) || (await offerService(plan, options.start)) || answers;
  } catch (error) {
    // The settings are already written, and work with a sidecar that is started in another way.
    if (!(error instanceof UserError) || options.start) throw error;
    note(`No service was started: ${error.message}`);
    return answers;
  }
}

/** The service may have been installed before Claude Code's Prometheus exporter was turned on. */
async function freePrometheusPort(options: InitOptions): Promise<void> {
  const service = readServiceRecord();
  if (!service || !clashesWithExporter((await loadSettings(service.variables)).ops_addr)) return;
  note("The service has the port that Claude Code's own Prometheus exporter needs.");
  await offerService(await planService(service.url), options.yes || options.start);
}

/** The relay starts before any hook points at it. Resolves to false if it is declined, or is new and fails to start. */
async function startRelay({ service, local }: Relay, options: InitOptions): Promise<boolean> {
  if (!service || (service.isInstalled && (await isAnswering(local)))) return true;
  const isNew = !readServiceRecord();
  return offerService(service, options.yes || options.start).catch(async (error) => {
    if (!(error instanceof UserError) || !isNew) throw error;
    await uninstallService();
    note(`The relay did not start, and is removed: ${error.message}`);
    return false;
  });
}

export async function main(args: string[]): Promise<void> {
  const options = parseInit(args);
  if (!options.managed && (options.pluginDir || options.toolHooks === false))
    throw new UserError('--plugin-dir and --no-tool-hooks need --managed');
  if (options.service) return printUnit(options.service, sidecarOf(options, {}).url);
  if (options.managed || options.print) return printSettings(options);

  const installed = installedIn(readSettingsFile(options.settings));
  if (options.remove) return remove(installed, options);

  const target = targetOf(options, installed);
  const info = await askSidecar(target, note);
  let relay = await relayFor(options, installed, target, info);
  if (relay && !(await startRelay(relay, options))) {
    if (options.relay) throw new UserError('no relay runs, so nothing was written');
    note(`With no relay, the hooks go straight to ${target.url}.`);
    relay = undefined;
  }
  if (!relay && gatewayBehind(installed.url))
    note('The relay stays, and sends what it holds. claude-vitals service uninstall removes it.');

  const setup = await setupFor(options, target, info, installed, relay);
  if (isOfProject(options)) {
    note("Claude Code ignores telemetry variables in a project's settings, so only the hooks are connected here.");
    if (setup.token) throw new UserError("a token does not belong in a project's settings. Use the user's settings.");
    setup.sources = 'hooks';
  }
  const managed = readManaged(options.managedDir);
  const connecting = await planConnecting(installed, setup, { managed, redirect: options.redirect, note });
  if (!(await offer(connecting, options, `Written. Sessions that start from now on appear at ${target.url}/`))) {
    if (relay?.service) console.log('The relay stays. claude-vitals service uninstall removes it.');
    return;
  }

  await freePrometheusPort(options);

  // A script that says --yes has agreed to the settings, and not to a service.
  const goesOn = options.start || (!options.yes && process.stdin.isTTY);
  const logs = routeOf(effectiveEnv([connecting.plan.settings, ...managed]), 'logs');
  const sources = sameUrl(logs?.base, setup.url) ? setup.sources : 'hooks';
  if (goesOn && (relay || (await offerSidecar(setup, sources, options)))) {
    console.log();
    const { runDoctor } = await import('./doctor.js');
    await runDoctor({ ...options, url: setup.url });
    if (!process.exitCode) console.log('Next: claude-vitals watch');
  } else if (isLocal(setup.url) && !(await isAnswering(setup)))
    console.log('Next: start the sidecar with claude-vitals service install or serve, then run claude-vitals doctor');
  else console.log('Next: claude-vitals doctor');
}
