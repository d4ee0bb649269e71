import { existsSync } from 'node:fs';
import { Argument } from 'commander';
import { printable } from '../client/printable.js';
import type { Variables } from '../setup/init/claude-settings.js';
import { variableLine } from '../setup/init/describe.js';
import { readRecord } from '../setup/init/record.js';
import { userSettingsPath } from '../setup/init/settings-paths.js';
import {
  installService,
  isAnswering,
  NO_MANAGER,
  planService,
  type ServicePlan,
  uninstallService,
} from '../setup/service/install.js';
import { thisManager } from '../setup/service/managers.js';
import { readServiceRecord } from '../setup/service/record.js';
import { createCommand, urlOption } from './command.js';
import { confirmed } from './confirm.js';
import { connectionOf } from './connection.js';

const variableLines = (variables: Variables = {}) =>
  Object.entries(variables).map(([name, value]) => printable(`  ${variableLine(name, value)}`));

/** Resolves to whether the service was installed. */
export async function offerService(plan: ServicePlan, isAgreed = false): Promise<boolean> {
  const { manager, record } = plan;
  const variables = variableLines(record.variables);
  const heading = `${manager.unitPath} starts the sidecar at each login${variables.length > 0 ? ', with:' : '.'}`;
  console.log(['', heading, ...variables, ''].join('\n'));
  if (!isAgreed && !(await confirmed('Install and start this service?'))) return false;
  await installService(plan);
  console.log(`The service runs, at ${record.url}/`);
  return true;
}

async function printStatus(url: string): Promise<void> {
  const manager = thisManager();
  const [isThere, isRunning] = await Promise.all([manager.isThere(), manager.isRunning()]);
  const answers = await isAnswering({ url });
  const sidecar = `${answers ? 'A' : 'No'} sidecar answers at ${url}.`;
  process.exitCode = isRunning && answers ? 0 : 1;
  if (!isThere) return console.log(`${sidecar} It cannot be a service: ${NO_MANAGER}`);
  if (!existsSync(manager.unitPath))
    return console.log(`No service is installed. ${sidecar}\nNext: claude-vitals service install`);
  const heading = `The service ${isRunning ? 'runs' : 'does not run'}. ${sidecar}`;
  const variables = variableLines(readServiceRecord()?.variables);
  console.log([heading, `Unit: ${manager.unitPath}`, ...variables, `Log: ${manager.showLog}`].join('\n'));
}

export async function main(args: string[]): Promise<void> {
  const description = "Keep the sidecar running as your user service, with this shell's VITALS_* and OTEL_* settings.";
  const command = createCommand('service', description)
    .addArgument(new Argument('<action>').choices(['install', 'status', 'uninstall']))
    .addOption(urlOption())
    .parse(args, { from: 'user' });
  const [action] = command.args;
  if (action === 'uninstall') return console.log(await uninstallService());
  const { VITALS_URL, VITALS_HTTP_ADDR } = process.env;
  const earlier =
    VITALS_URL || VITALS_HTTP_ADDR ? undefined : (readServiceRecord() ?? readRecord(userSettingsPath())?.choices);
  const { url } = connectionOf({ url: command.opts().url ?? earlier?.url });
  if (action === 'status') return printStatus(url);
  await offerService(await planService(url), true);
}
