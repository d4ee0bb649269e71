// The flags of `init`, and the set-up that they choose.

import { InvalidArgumentError, Option } from 'commander';
import type { Connection } from '../client/api.js';
import { printable } from '../client/printable.js';
import { isLocal } from '../config/address.js';
import { labels, shortText } from '../config/values.js';
import type { Info } from '../model/api.js';
import { SOURCES } from '../model/policy.js';
import type { Setup } from '../setup/init/additions.js';
import { choose, chooseSocket, chooseVersion, defaultOwner } from '../setup/init/choose.js';
import { carrierFor } from '../setup/init/hook-install.js';
import type { Choices, Installed } from '../setup/init/record.js';
import type { Relay } from '../setup/init/relay.js';
import type { ServiceKind } from '../setup/service/units.js';
import { UNITS } from '../setup/service/units.js';
import type { ClaudeOptions } from './claude-options.js';
import { withClaudeOptions } from './claude-options.js';
import { createCommand, flagValue } from './command.js';

export interface InitOptions extends ClaudeOptions, Partial<Choices> {
  relay?: boolean;
  redirect?: boolean;
  yes?: boolean;
  print?: boolean;
  remove?: boolean;
  managed?: boolean;
  pluginDir?: string;
  toolHooks?: boolean;
  start?: boolean;
  service?: ServiceKind;
}

function onlyCommand(transport: string): string {
  if (transport === 'command') return transport;
  const why = 'with http hooks, whatever answers on the port could approve a tool';
  throw new InvalidArgumentError(`Leave the flag out: ${why}.`);
}

export function parseInit(args: string[]): InitOptions {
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
    .addOption(new Option('--relay', relay).conflicts(['direct', 'print']))
    .option('--direct', 'send each hook straight to the gateway, with no relay')
    .option('--plugin', 'install the plugin again, after --no-plugin')
    .option('--no-plugin', 'use hooks and telemetry alone')
    .option('--redirect', 'send telemetry to the sidecar though it goes elsewhere now')
    .option('-y, --yes', 'write the settings without asking')
    .addOption(start.conflicts(['print', 'remove', 'managed', 'service']))
    .option('--print', 'print the settings to add, and leave the file alone')
    .addOption(new Option('--remove', 'undo what init did').conflicts(['print', 'managed', 'service']))
    .option('--managed', 'print a drop-in for managed-settings.d, for a fleet or a container')
    .option('--plugin-dir <dir>', "with --managed: the plugin's folder on the fleet (default: this installation's)")
    .option('--no-tool-hooks', 'with --managed: leave them out, once doctor has shown that the plugin loads')
    .addOption(service.choices(Object.keys(UNITS)).conflicts('managed'))
    .parse(args, { from: 'user' })
    .opts();
}

export const note = (text: string) => console.error(`${text.split('\n').map(printable).join('\n')}\n`);

export async function setupFor(
  options: InitOptions,
  target: Connection,
  info?: Info,
  installed?: Installed,
  relay?: Relay,
) {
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
