import { Option } from 'commander';
import { additionsFor, managedAdditionsFor, type Setup } from '../client/init/additions.js';
import { askSidecar, choose, chooseVersion, defaultOwner, isLocal } from '../client/init/choose.js';
import { describe } from '../client/init/describe.js';
import { carrierFor, uncopied } from '../client/init/hook-install.js';
import {
  effectiveEnv,
  managedSettingsPaths,
  projectSettingsPaths,
  readableSettings,
  userSettingsPath,
} from '../client/init/layers.js';
import { ourHooks, sameUrl } from '../client/init/our-hooks.js';
import { carryOut, changesFile, type Plan, planConnection, planRemoval } from '../client/init/plan.js';
import { anyRecords, type Choices, type Installed, installedIn } from '../client/init/record.js';
import { blocksHttpHooks } from '../client/init/sandbox.js';
import { readSettingsFile } from '../client/init/settings-file.js';
import { routeOf } from '../client/init/telemetry-route.js';
import { printable } from '../client/printable.js';
import { isAnswering, planService, uninstallService } from '../client/service/install.js';
import { readServiceRecord } from '../client/service/record.js';
import { type ServiceKind, serviceUnit, UNITS } from '../client/service/units.js';
import { shellSettings } from '../client/service/variables.js';
import { labels, shortText } from '../config/values.js';
import { UserError } from '../model/errors.js';
import type { Sources } from '../model/policy.js';
import { type ClaudeOptions, parserOf, sidecarOf, withClaudeOptions } from './claude-options.js';
import { createCommand } from './command.js';
import { confirmed } from './confirm.js';
import { offerService } from './service.js';

interface Options extends ClaudeOptions, Partial<Choices> {
  redirect?: boolean;
  yes?: boolean;
  print?: boolean;
  remove?: boolean;
  managed?: boolean;
  start?: boolean;
  service?: ServiceKind;
}

const choice = (flags: string, description: string, values: string[]) => new Option(flags, description).choices(values);

function parse(args: string[]): Options {
  return withClaudeOptions(
    createCommand('init', 'Connects Claude Code to the sidecar. A token is taken from VITALS_TOKEN.'),
  )
    .addOption(
      choice(
        '--transport <kind>',
        'command (the default) is silent when the sidecar is down; http (for --managed) is fastest',
        ['http', 'command'],
      ),
    )
    .addOption(choice('--sources <which>', 'what to connect (default: both)', ['both', 'hooks', 'telemetry']))
    .addOption(
      choice('--temporality <kind>', "of Claude Code's sums (default: what the sidecar's backend takes)", [
        'cumulative',
        'delta',
      ]),
    )
    .addOption(
      new Option('--owner <name>', 'whom alerts name (default: your login, for a gateway)').argParser(
        parserOf(shortText),
      ),
    )
    .option('--labels <pairs>', 'such as team=docs', parserOf(labels))
    .option('--redirect', 'send telemetry to the sidecar though it goes elsewhere now')
    .option('-y, --yes', 'write the settings without asking')
    .addOption(
      new Option('--start', 'also install and start the user service, then run doctor').conflicts([
        'print',
        'remove',
        'managed',
        'service',
      ]),
    )
    .option('--print', 'print the settings to add, and leave the file alone')
    .addOption(new Option('--remove', 'undo what init did').conflicts(['print', 'managed', 'service']))
    .option('--managed', 'print managed settings for a fleet or a container')
    .addOption(
      choice('--service <kind>', 'print a user unit that runs the sidecar', Object.keys(UNITS)).conflicts('managed'),
    )
    .parse(args, { from: 'user' })
    .opts();
}

const note = (text: string) => console.error(`${text.split('\n').map(printable).join('\n')}\n`);
const printJson = (value: object) => console.log(JSON.stringify(value, null, 2));

async function setupFor(options: Options, installed?: Installed): Promise<Setup> {
  const { url, token } = sidecarOf(options, { url: installed?.url, token: installed?.file.settings.env?.VITALS_TOKEN });
  const local = isLocal(url);
  const given = { ...options, url, token };
  // In a pod the sidecar is up for as long as the agent, and nobody reads a hook's error.
  const last: Partial<Choices> | undefined = installed ? installed.record?.choices : { transport: 'http' };
  // Managed settings are for other machines: what this one's loopback says, or who is logged in here, is beside the point.
  const info = installed || !local ? await askSidecar(given, note) : undefined;
  const choices = choose(given, { ...last, owner: last?.owner ?? (installed && defaultOwner(url)) }, info);
  if (
    installed &&
    choices.transport === 'http' &&
    blocksHttpHooks(readableSettings(options.settings, options.managedDir), url)
  ) {
    if (!options.transport) choices.transport = 'command';
    note(
      `Claude Code's sandbox blocks http hooks, so ${options.transport ? 'these will not arrive' : 'commands carry them'}.`,
    );
  }
  if (installed && choices.transport === 'http' && !options.transport)
    note('These http hooks show errors while the sidecar is down. With --transport command they are silent.');
  if (token && !local && url.startsWith('http:'))
    note(`The token will cross the network unencrypted. Give ${url} TLS.`);
  const version = await chooseVersion(options.claudeVersion, note);
  const carrier = installed ? carrierFor({ local, url, token }) : ({ kind: local ? 'curl-or-node' : 'path' } as const);
  return { ...choices, version, token, carrier };
}

/** Resolves to whether it was carried out. */
async function offer(plan: Plan, { yes }: Options, afterwards: string): Promise<boolean> {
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

async function remove(installed: Installed, options: Options): Promise<void> {
  const service = readServiceRecord();
  const managed = managedSettingsPaths(options.managedDir).map((path) => readSettingsFile(path).settings);
  const isNeeded = anyRecords(installed.file.path) || managed.some((settings) => ourHooks(settings).length > 0);
  const done = 'Removed. Sessions that start from now on are not connected.';
  if (!(await offer(planRemoval(installed), options, done)) || !service) return;
  if (isNeeded) return console.log('The service stays, since other settings are still connected.');
  const data = service.madeDataDir && service.dataDir;
  const question = data ? `Remove the service, and the sessions and history in ${data}?` : 'Remove the service?';
  if (options.yes || (await confirmed(question))) console.log(await uninstallService({ withData: true }));
  else console.log('The service stays. claude-vitals service uninstall removes it, and keeps its data.');
}

/** Resolves to whether a sidecar answers afterwards. */
async function offerSidecar({ url, token }: Setup, sources: Sources, options: Options): Promise<boolean> {
  const answers = await isAnswering({ url, token });
  if (!isLocal(url)) return answers;
  if (answers && !readServiceRecord()) {
    console.log(
      'A sidecar runs already. To have one from each login on, stop it and run: claude-vitals service install',
    );
    return true;
  }
  try {
    const plan = await planService(url, { VITALS_SOURCES: sources === 'both' ? '' : sources });
    return (answers && plan.isInstalled) || (await offerService(plan, options.start)) || answers;
  } catch (error) {
    // The settings are written, and they serve a sidecar that is started in any other way.
    if (!(error instanceof UserError) || options.start) throw error;
    note(`No service was started: ${error.message}`);
    return answers;
  }
}

/** What is printed gets saved where others can read it, so it holds no setting that could be a key. */
function printUnit(kind: ServiceKind, url: string): void {
  const { VITALS_CONFIG, ...others } = shellSettings(url);
  console.log(serviceUnit(kind, url, VITALS_CONFIG ? { VITALS_CONFIG } : {}));
  const left = Object.keys(others).filter((name) => /^(OTEL|VITALS)_/.test(name));
  if (left.length > 0) note(`This unit lacks ${left.join(', ')}. claude-vitals service install writes one with them.`);
}

export async function main(args: string[]): Promise<void> {
  const options = parse(args);
  if (options.service) return printUnit(options.service, sidecarOf(options, {}).url);
  if (options.managed) return printJson(managedAdditionsFor(await setupFor(options)));
  if (options.print) {
    const setup = await setupFor(options, { file: { path: options.settings, settings: {} } });
    const carrier = uncopied(setup.carrier);
    if (carrier.kind === 'path') note('These hooks need claude-vitals on the PATH: npm install -g claude-code-vitals');
    return printJson(additionsFor({ ...setup, carrier }, {}));
  }

  const installed = installedIn(readSettingsFile(options.settings));
  if (options.remove) return remove(installed, options);

  const setup = await setupFor(options, installed);
  if (options.settings !== userSettingsPath() && projectSettingsPaths().includes(options.settings)) {
    note("Claude Code ignores telemetry variables in a project's settings, so only the hooks are connected here.");
    if (setup.token) throw new UserError("a token does not belong in a project's settings. Use the user's settings.");
    setup.sources = 'hooks';
  }
  const managed = managedSettingsPaths(options.managedDir).map((path) => readSettingsFile(path).settings);
  const plan = planConnection(installed, setup, { managed, redirect: options.redirect, note });
  if (!(await offer(plan, options, `Written. Sessions that start from now on appear at ${setup.url}/`))) return;

  // A script that says --yes has agreed to the settings, and not to a service.
  const goesOn = options.start || (!options.yes && process.stdin.isTTY);
  const logs = routeOf(effectiveEnv([plan.settings, ...managed]), 'logs');
  const sources = sameUrl(logs?.base, setup.url) ? setup.sources : 'hooks';
  if (goesOn && (await offerSidecar(setup, sources, options))) {
    console.log();
    // Loaded late, since it brings the OTLP encoders.
    const { runDoctor } = await import('./doctor.js');
    await runDoctor({ ...options, url: setup.url });
    if (!process.exitCode) console.log('Next: claude-vitals watch');
  } else if (isLocal(setup.url) && !(await isAnswering(setup)))
    console.log('Next: start the sidecar with claude-vitals service install or serve, then run claude-vitals doctor');
  else console.log('Next: claude-vitals doctor');
}
