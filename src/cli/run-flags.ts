import { type Command, InvalidArgumentError, Option } from 'commander';
import { flagOf, SCHEMA, type SettingName } from '../config/schema.js';
import type { Flags } from '../config/sources.js';
import * as is from '../config/values.js';
import type { Context } from '../model/context.js';
import { SIGNALS } from '../model/states.js';
import { checkName, DEFAULT_TIMEOUT, sha256 } from '../run/checks/check.js';
import type { CheckOptions } from '../run/checks/load-checks.js';
import { OWN_DURATIONS } from '../run/plan.js';
import { createCommand, flagValue, urlOption } from './command.js';

function addCommandCheck(text: string, earlier: CheckOptions['check'] = []) {
  const [name = '', command = ''] = text.split(/=(.*)/s, 2);
  // An unset variable leaves an empty command, which would pass.
  if (command.trim() === '') throw new InvalidArgumentError("It must be NAME=COMMAND, such as 'tests=npm test'.");
  return [...earlier, { name: flagValue(checkName, 'Its name')(name), command }];
}

function addContext(text: string, earlier: Context = {}): Context {
  const [key = '', value] = text.split(/=(.*)/s, 2);
  if (value === undefined) throw new InvalidArgumentError('It must be KEY=VALUE, such as k8s.pod.name=agent-1.');
  return { ...earlier, [key.trim()]: value.trim() };
}

function oneFile(path: string, earlier?: string): string {
  if (path === '' || earlier) throw new InvalidArgumentError('It must name one file, once.');
  return path;
}

export function addCheckOptions(command: Command): Command {
  const duration = flagValue(is.positiveDuration);
  const timeout = new Option('--check-timeout <duration>', 'the time limit of a check that sets none');
  return command
    .option('--check <name=command>', 'a shell command that must exit 0; may be repeated', addCommandCheck)
    .option('--checks <file>', 'a YAML file of checks', oneFile)
    .option('--sha256 <digest>', 'refuse a checks file that has any other SHA-256', flagValue(sha256))
    .addOption(timeout.argParser(duration).default(duration(DEFAULT_TIMEOUT), DEFAULT_TIMEOUT));
}

/** The sidecar's settings that one run can override. */
const OWN_SETTINGS: SettingName[] = ['owner', 'labels', 'budget_usd', ...OWN_DURATIONS];

/** The flag may be repeated. An empty list is refused: an unset variable leaves one, and it would gate nothing. */
function causes<T extends string>(choices: readonly T[]) {
  const read = flagValue(is.notEmpty(is.listOf(is.oneOf(choices))));
  return (text: string, earlier: T[] = []) => [...earlier, ...read(text)];
}

export function addGateOptions(command: Command): Command {
  return addCheckOptions(command)
    .option('--require-checks', 'fail a run that has no check')
    .option('--fail-on <signals>', `exit 19 if one of these was raised: ${SIGNALS.join(', ')}`, causes(SIGNALS))
    .option('--context <key=value>', 'where the job runs, for its pages; may be repeated', addContext)
    .option('--json <file>', 'also write the report to this file', flagValue(is.path))
    .option('--junit <file>', 'also write the report to this file, as JUnit XML', flagValue(is.path));
}

export function runCommand(): Command {
  const command = addGateOptions(createCommand('run', 'Run Claude Code, verify its outcome and exit with the verdict.'))
    .option('--base <commit>', 'the starting commit for a git check', 'HEAD')
    .option('--program', 'the command is any program that starts Claude Code, and gets no more arguments')
    .option('--deadline <duration>', 'end the agent and the checks after this long', flagValue(is.positiveDuration))
    .option('--stop-on <causes>', 'end the agent on a stall (stalled) or a signal', causes(['stalled', ...SIGNALS]))
    .option('--redirect', "send Claude Code's telemetry to the sidecar alone, though it goes elsewhere now")
    .option('--embedded', 'start a sidecar for this run alone, even if one is running')
    .option(
      '--claude-version <version>',
      'for a wrapper or a program that hides Claude Code',
      flagValue(is.claudeVersion),
    );
  for (const name of OWN_SETTINGS) {
    const description =
      name === 'budget_usd' ? 'stop the agent, and exit 19, past this cost' : SCHEMA[name].description;
    command.option(`${flagOf(name)} <value>`, description);
  }
  return command.addOption(urlOption().conflicts('embedded'));
}

export function settingFlags(command: Command): Flags {
  const textOf = (name: SettingName) => {
    const option = command.options.find(({ long }) => long === flagOf(name));
    return option && command.getOptionValue(option.attributeName());
  };
  return Object.fromEntries(OWN_SETTINGS.map((name) => [name, textOf(name)]));
}
