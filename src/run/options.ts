import type { Command } from 'commander';
import { flagOf, SCHEMA, type SettingName, variableOf } from '../config/schema.js';
import type { Flags, Settings } from '../config/settings.js';
import * as is from '../config/values.js';
import { SIGNALS, type Signal } from '../model/states.js';
import type { RunRequest } from '../client/api.js';
import { addCheckOptions, type CheckOptions, flagValue } from './checks/load-checks.js';
import type { StopCause } from './exit-codes.js';

const DURATIONS = ['stall_after', 'background_stall_after', 'wait_deadline'] as const;
/** The sidecar's settings that one run can carry for itself. */
const OWN_SETTINGS: SettingName[] = ['owner', 'labels', 'budget_usd', ...DURATIONS];
const TRACEPARENT = /^00-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}$/;

/** What decides and records a verdict, for `run`, `gate` and the Action alike. */
export interface GateOptions extends CheckOptions {
  requireChecks?: boolean;
  failOn?: Signal[];
  json?: string;
  junit?: string;
  url?: string;
}

export interface RunOptions extends GateOptions {
  program?: boolean;
  deadline?: number;
  stopOn?: StopCause[];
  embedded?: boolean;
  claudeVersion?: string;
}

export const causesIn = ({ failOn = [], stopOn = [] }: Pick<RunOptions, 'failOn' | 'stopOn'>) => [...failOn, ...stopOn];

/** The flag may be repeated. An empty list is what an unset variable leaves behind, and would gate nothing. */
function causes<T extends string>(choices: readonly T[]) {
  const { hint, parse } = is.listOf(is.oneOf(choices));
  const read = flagValue({ hint, parse: (text) => (parse(text)?.length ? parse(text) : undefined) });
  return (text: string, earlier: T[] = []) => [...earlier, ...read(text)];
}

export function addGateOptions(command: Command): Command {
  return addCheckOptions(command)
    .option('--require-checks', 'fail a run that has no check')
    .option('--fail-on <signals>', `exit 19 if one of these was raised: ${SIGNALS.join(', ')}`, causes(SIGNALS))
    .option('--json <file>', 'also write the report to this file', flagValue(is.path))
    .option('--junit <file>', 'also write the report to this file, as JUnit XML', flagValue(is.path));
}

export function addRunOptions(command: Command): Command {
  const version = is.matching(/^\d+\.\d+\.\d+$/, 'a version such as 2.1.358');
  addGateOptions(command)
    .option('--base <commit>', 'the starting commit for a git check', 'HEAD')
    .option('--program', 'the command is any program that starts Claude Code, and gets no more arguments')
    .option('--deadline <duration>', 'end the agent and the checks after this long', flagValue(is.positiveDuration))
    .option('--stop-on <causes>', 'end the agent on a stall (stalled) or a signal', causes(['stalled', ...SIGNALS]))
    .option('--embedded', 'start a sidecar for this run alone, even if one is running')
    .option('--claude-version <version>', 'for a wrapper or a program that hides Claude Code', flagValue(version));
  for (const name of OWN_SETTINGS) {
    const description =
      name === 'budget_usd' ? 'stop the agent, and exit 19, past this cost' : SCHEMA[name].description;
    command.option(`${flagOf(name)} <value>`, description);
  }
  return command;
}

export function settingFlags(command: Command): Flags {
  const textOf = (name: SettingName) => {
    const option = command.options.find(({ long }) => long === flagOf(name));
    return option && command.getOptionValue(option.attributeName());
  };
  return Object.fromEntries(OWN_SETTINGS.map((name) => [name, textOf(name)]));
}

/** A limit that nobody gave is left out, so that a shared sidecar's own holds. */
export function requestOf(settings: Settings, flags: Flags, env: NodeJS.ProcessEnv): Partial<RunRequest> {
  const { owner, labels, budget_usd } = settings;
  const given = DURATIONS.filter((name) => flags[name] || env[variableOf(name)]);
  return {
    owner,
    labels,
    budget_usd,
    ...Object.fromEntries(given.map((name) => [name, settings[name] / 1000])),
    // As W3C Trace Context asks, a malformed one is ignored.
    traceparent: env.TRACEPARENT?.trim().match(TRACEPARENT)?.[0],
  };
}
