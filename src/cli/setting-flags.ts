import { type Command, Option } from 'commander';
import { flagOf, SCHEMA, type SettingName, type Settings } from '../config/schema.js';
import { loadSettings } from '../config/settings.js';
import type { Flags } from '../config/sources.js';
import * as is from '../config/values.js';

/** Gives `command` a flag for each setting named, parses `args`, and loads the settings from all three sources. */
export function parseWithSettings(command: Command, names: SettingName[], args: string[]): Promise<Settings> {
  const flags: Flags = {};
  command.optionsGroup('Settings (each is also a VITALS_* variable, and a key in the YAML file):');
  command.option('--config <file>', 'a YAML file of settings', (path) => (flags.config = path));
  for (const name of names) {
    const { kind, byDefault, description } = SCHEMA[name];
    const isSwitch = kind === is.boolean;
    const help = byDefault ? `${description} (default: ${byDefault})` : description;
    command.addOption(new Option(`${flagOf(name)} ${isSwitch ? '[true|false]' : '<value>'}`, help));
    command.on(`option:${flagOf(name).slice(2)}`, (value: string | null) => (flags[name] = value ?? 'true'));
  }
  command.parse(args, { from: 'user' });
  return loadSettings(process.env, flags);
}
