import { join } from 'node:path';
import { InvalidArgumentError, Option } from 'commander';
import type { Connection } from '../client/api.js';
import { printable } from '../client/printable.js';
import { isLocal } from '../config/address.js';
import { loadSettings } from '../config/settings.js';
import { labels, shortText } from '../config/values.js';
import type { Info } from '../model/api.js';
import { UserError } from '../model/errors.js';
import { SOURCES, type Sources } from '../model/policy.js';
import { additionsFor, managedAdditionsFor, type Setup } from '../setup/init/additions.js';
import { askSidecar, choose, chooseSocket, chooseVersion, defaultOwner } from '../setup/init/choose.js';
import { describe } from '../setup/init/describe.js';
import { carrierFor, uncopied } from '../setup/init/hook-install.js';
import {
  effectiveEnv,
  type Layer,
  projectSettingsPaths,
  readLayers,
  readManaged,
  userSettingsPath,
} from '../setup/init/layers.js';
import { ourHooks, sameUrl } from '../setup/init/our-hooks.js';
import { carryOut, changesFile, planConnection, planRemoval, type SettingsPlan } from '../setup/init/plan.js';
import { anyRecords, type Choices, type Installed, installedIn } from '../setup/init/record.js';
import { gatewayBehind, planRelay, type Relay, reasonAgainstRelay } from '../setup/init/relay.js';
import { readSettingsFile } from '../setup/init/settings-file.js';
import { managedTelemetry } from '../setup/init/suspects.js';
import { routeOf } from '../setup/init/telemetry-route.js';
import { isAnswering, planService, uninstallService } from '../setup/service/install.js';
import { readServiceRecord } from '../setup/service/record.js';
import { type ServiceKind, serviceUnit, UNITS } from '../setup/service/units.js';
import { opsPortAside, shellSettings } from '../setup/service/variables.js';
import { type ClaudeOptions, sidecarOf, withClaudeOptions } from './claude-options.js';
import { createCommand, flagValue } from './command.js';
import { confirmed } from './confirm.js';
import { offerService } from './service.js';

interface InitOptions extends ClaudeOptions, Partial<Choices> {
  relay?: boolean;
  redirect?: boolean;
  yes?: boolean;
  print?: boolean;
  remove?: boolean;
  managed?: boolean;
  start?: boolean;
  service?: ServiceKind;
}

const DROP_IN = 'claude-vitals.json';

function onlyCommand(transport: string): string {
  if (transport === 'command') return transport;
  const why = 'with http hooks, whatever answers on the port could approve a tool';
  throw new InvalidArgumentError(`Leave the flag out: ${why}.`);
}

function parse(args: string[]): InitOptions {
  const command = createCommand('init', 'Connects Claude Code to the sidecar. A token is taken from VITALS_TOKEN.');
  const relay = 'reach the gateway through a service on this machine, or fail (default: where one can run)';
  const sums = "of Claude Code's sums (default: what the sidecar's backend takes)";
  const start = new Option('--start', 'also install and start the user service, then run doctor');
  const service = new Option('--service <kind>', 'print a user unit that runs the sidecar');
  return withClaudeOptions(command)
    .addOption(new Option('--transport <kind>').argParser(onlyCommand).hideHelp())
    .addOption(new Option('--sources <which>', 'what to connect (default: both)').choices(SOURCES))
    .addOption(new Option('--temporality <kind>', sums).choices(['cumulative', 'delta']))
    .option('--owner <name>', 'whom alerts name (default: your login, for a gateway)', flagValue(shortText))
    .option('--labels <pairs>', 'such as team=docs', flagValue(labels))
    .addOption(new Option('--relay', relay).conflicts(['direct', 'print', 'managed']))
    .option('--direct', 'send each hook straight to the gateway, with no relay')
    .option('--redirect', 'send telemetry to the sidecar though it goes elsewhere now')
    .option('-y, --yes', 'write the settings without asking')
    .addOption(start.conflicts(['print', 'remove', 'managed', 'service']))
    .option('--print', 'print the settings to add, and leave the file alone')
    .addOption(new Option('--remove', 'undo what init did').conflicts(['print', 'managed', 'service']))
    .option('--managed', 'print a drop-in for managed-settings.d, for a fleet or a container')
    .addOption(service.choices(Object.keys(UNITS)).conflicts('managed'))
    .parse(args, { from: 'user' })
    .opts();
}

const note = (text: string) => console.error(`${text.split('\n').map(printable).join('\n')}\n`);
const printJson = (value: object) => console.log(JSON.stringify(value, null, 2));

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

async function setupFor(options: InitOptions, target: Connection, info?: Info, installed?: Installed, relay?: Relay) {
  const { url, token } = relay?.local ?? target;
  const last: Partial<Choices> = { ...installed?.record?.choices };
  if (installed) last.owner ??= defaultOwner(target.url);
  const choices = choose({ ...options, url, token }, last, relay ? undefined : info);
  if (target.token && !isLocal(target.url) && target.url.startsWith('http:'))
    note(`The token will cross the network unencrypted. Give ${target.url} TLS.`);
  const version = await chooseVersion(options.claudeVersion, note);
  const elsewhere = { kind: isLocal(url) ? 'curl-or-node' : 'path' } as const;
  const carrier = installed ? carrierFor(await chooseSocket(url)) : elsewhere;
  return { ...choices, version, token, carrier } satisfies Setup;
}

/** Resolves to whether the plan was carried out. */
async function offer(plan: SettingsPlan, { yes }: InitOptions, afterwards: string): Promise<boolean> {
  const changes = changesFile(plan);
  if (changes) console.log(`${describe(plan)}\n`);
  if (changes && !yes && !(await confirmed('Write this?'))) {
    process.exitCode = 1;
    console.log('Nothing was written.');
    return false;
  }
  carryOut(plan);
  console.log(changes ? afterwards : `Nothing to change in ${plan.file.path}.`);
  return true;
}

async function remove(installed: Installed, options: InitOptions): Promise<void> {
  const service = readServiceRecord();
  const managed = readManaged(options.managedDir);
  const isNeeded = anyRecords(installed.file.path) || managed.some((settings) => ourHooks(settings).length > 0);
  const done = 'Removed. Sessions that start from now on are not connected.';
  if (!(await offer(planRemoval(installed), options, done)) || !service) return;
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
    const advice = 'To have one from each login on, stop it and run: claude-vitals service install';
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

/** A printed unit may be saved where others can read it, so it holds no setting that could be a key. */
function printUnit(kind: ServiceKind, url: string): void {
  const { VITALS_CONFIG, ...others } = shellSettings(url);
  console.log(serviceUnit(kind, url, { ...(VITALS_CONFIG && { VITALS_CONFIG }), ...opsPortAside() }));
  const left = Object.keys(others).filter((name) => /^(OTEL|VITALS)_/.test(name));
  if (left.length > 0) note(`This unit lacks ${left.join(', ')}. claude-vitals service install writes one with them.`);
}

/** A drop-in outranks the company's own file, so it leaves telemetry alone if that file sets it. */
function printDropIn(setup: Setup, { settings, managedDir }: InitOptions): void {
  const isTheirs = (layer: Layer) => ourHooks(layer.settings).length === 0 && !layer.path.endsWith(DROP_IN);
  const theirs = readLayers(settings, managedDir).filter(isTheirs);
  const decided = setup.sources === 'hooks' ? [] : managedTelemetry(theirs);
  if (decided.length > 0 && setup.sources === 'telemetry')
    throw new UserError(`the managed settings already set ${decided.join(', ')}`);
  if (decided.length > 0)
    note(`The managed settings already set ${decided.join(', ')}, so this connects only the hooks.`);
  printJson(managedAdditionsFor(decided.length > 0 ? { ...setup, sources: 'hooks' } : setup));
  const path = join(managedDir, 'managed-settings.d', DROP_IN);
  note(`Save this as ${path}. Never replace managed-settings.json, which holds your policy.`);
}

/** The service may have been installed before Claude Code's Prometheus exporter was turned on. */
async function freePrometheusPort(options: InitOptions): Promise<void> {
  const service = readServiceRecord();
  if (!service || !opsPortAside((await loadSettings(service.variables)).ops_addr).VITALS_OPS_ADDR) return;
  note("The service has the port that Claude Code's own Prometheus exporter needs.");
  await offerService(await planService(service.url), options.yes || options.start);
}

async function printSettings(options: InitOptions): Promise<void> {
  const target = sidecarOf(options, {});
  // Managed settings are for other machines, so this machine's sidecar and user are irrelevant.
  const info = options.managed && isLocal(target.url) ? undefined : await askSidecar(target, note);
  if (options.managed) return printDropIn(await setupFor(options, target, info), options);
  const setup = await setupFor(options, target, info, { file: { path: options.settings, settings: {} } });
  const carrier = uncopied(setup.carrier);
  if (carrier.kind === 'path') note('These hooks need claude-vitals on the PATH: npm install -g claude-code-vitals');
  printJson(additionsFor({ ...setup, carrier }, {}));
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
  const options = parse(args);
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
  const plan = planConnection(installed, setup, { managed, redirect: options.redirect, note });
  if (!(await offer(plan, options, `Written. Sessions that start from now on appear at ${target.url}/`))) {
    if (relay?.service) console.log('The relay stays. claude-vitals service uninstall removes it.');
    return;
  }

  await freePrometheusPort(options);

  // A script that says --yes has agreed to the settings, and not to a service.
  const goesOn = options.start || (!options.yes && process.stdin.isTTY);
  const logs = routeOf(effectiveEnv([plan.settings, ...managed]), 'logs');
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
