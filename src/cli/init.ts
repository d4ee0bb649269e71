import { createInterface } from 'node:readline/promises';
import { Option } from 'commander';
import { additionsFor, managedAdditionsFor, type Setup } from '../client/init/additions.js';
import { askSidecar, choose, chooseVersion, defaultOwner, isLocal } from '../client/init/choose.js';
import { describe } from '../client/init/describe.js';
import { carrierFor, uncopied } from '../client/init/hook-install.js';
import {
  managedSettingsPaths,
  projectSettingsPaths,
  readableSettings,
  userSettingsPath,
} from '../client/init/layers.js';
import { carryOut, changesFile, type Plan, planConnection, planRemoval } from '../client/init/plan.js';
import { type Choices, type Installed, installedIn } from '../client/init/record.js';
import { blocksHttpHooks } from '../client/init/sandbox.js';
import { SERVICES, serviceUnit } from '../client/init/services.js';
import { readSettingsFile } from '../client/init/settings-file.js';
import { printable } from '../client/printable.js';
import { labels, shortText } from '../config/values.js';
import { UserError } from '../model/errors.js';
import { type ClaudeOptions, parserOf, sidecarOf, withClaudeOptions } from './claude-options.js';
import { createCommand } from './command.js';

interface Options extends ClaudeOptions, Partial<Choices> {
  redirect?: boolean;
  yes?: boolean;
  print?: boolean;
  remove?: boolean;
  managed?: boolean;
  service?: keyof typeof SERVICES;
}

const choice = (flags: string, description: string, values: string[]) => new Option(flags, description).choices(values);

function parse(args: string[]): Options {
  return withClaudeOptions(
    createCommand('init', 'Connects Claude Code to the sidecar. A token is taken from VITALS_TOKEN.'),
  )
    .addOption(
      choice('--transport <kind>', 'http is fastest; command is silent when the sidecar is down', ['http', 'command']),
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
    .option('-y, --yes', 'do not ask')
    .option('--print', 'print the settings to add, and leave the file alone')
    .addOption(new Option('--remove', 'undo what init did').conflicts(['print', 'managed', 'service']))
    .option('--managed', 'print managed settings for a fleet or a container')
    .addOption(
      choice('--service <kind>', 'print a user unit that runs the sidecar', Object.keys(SERVICES)).conflicts('managed'),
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
  const last = installed?.record?.choices;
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
  if (token && !local && url.startsWith('http:'))
    note(`The token will cross the network unencrypted. Give ${url} TLS.`);
  const version = await chooseVersion(options.claudeVersion, note);
  const carrier = installed ? carrierFor({ local, url, token }) : ({ kind: local ? 'curl-or-node' : 'path' } as const);
  return { ...choices, version, token, carrier };
}

async function confirmed(): Promise<boolean> {
  if (!process.stdin.isTTY) throw new UserError('there is no terminal to ask on, so nothing was written. Add --yes.');
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  // Ctrl-C and Ctrl-D close the interface, and mean no.
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
  const answer = await Promise.race([terminal.question('Write this? [y/N] ').catch(() => ''), closed]);
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

async function offer(plan: Plan, { yes }: Options, afterwards: string): Promise<void> {
  const changes = changesFile(plan);
  if (changes) console.log(`${describe(plan)}\n`);
  if (changes && !yes && !(await confirmed())) {
    process.exitCode = 1;
    return console.log('Nothing was written.');
  }
  carryOut(plan);
  console.log(changes ? afterwards : `Nothing to change in ${plan.file.path}.`);
}

export async function main(args: string[]): Promise<void> {
  const options = parse(args);
  if (options.service) return console.log(serviceUnit(options.service, sidecarOf(options, {}).url));
  if (options.managed) return printJson(managedAdditionsFor(await setupFor(options)));
  if (options.print) {
    const setup = await setupFor(options, { file: { path: options.settings, settings: {} } });
    const carrier = uncopied(setup.carrier);
    if (carrier.kind === 'path') note('These hooks need claude-vitals on the PATH: npm install -g claude-code-vitals');
    return printJson(additionsFor({ ...setup, carrier }, {}));
  }

  const installed = installedIn(readSettingsFile(options.settings));
  if (options.remove)
    return offer(planRemoval(installed), options, 'Removed. Sessions that start from now on are not connected.');

  const setup = await setupFor(options, installed);
  if (options.settings !== userSettingsPath() && projectSettingsPaths().includes(options.settings)) {
    note("Claude Code ignores telemetry variables in a project's settings, so only the hooks are connected here.");
    if (setup.token) throw new UserError("a token does not belong in a project's settings. Use the user's settings.");
    setup.sources = 'hooks';
  }
  const managed = managedSettingsPaths(options.managedDir).map((path) => readSettingsFile(path).settings);
  const plan = planConnection(installed, setup, { managed, redirect: options.redirect, note });
  await offer(
    plan,
    options,
    `Written. Sessions that start from now on appear at ${setup.url}/\nNext: claude-vitals doctor`,
  );
}
