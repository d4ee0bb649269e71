// Plans a user's whole connection: the settings file, and the plugin beside it. The plugin replaces the tool hooks only
// where a real start of Claude Code has shown that it loads.

import { FIRST_PLUGIN_VERSION, isAtLeast } from '../../model/manifest.js';
import type { Setup } from './additions.js';
import { shellEnv } from './claude-version.js';
import type { Surroundings } from './existing-telemetry.js';
import type { SettingsPlan } from './plan.js';
import { carryOut, planConnection, planRemoval } from './plan.js';
import {
  hasUserPlugin,
  installUserPlugin,
  isUserPluginCurrent,
  loadsPlugin,
  pluginTarget,
  removeUserPlugin,
  userPluginDir,
} from './plugin.js';
import type { Installed } from './record.js';
import { assertUnchanged } from './settings-file.js';
import { userSettingsPath } from './settings-paths.js';

export interface Connecting {
  plan: SettingsPlan;
  /** What happens to the plugin, in words. Absent if nothing does. */
  pluginLine?: string;
  carryOut(): Promise<void>;
}

const NOT_LOADED =
  'Claude Code did not load the plugin, so the tool hooks are installed too. They add about 30 ms to each call. A policy or a setting may turn plugins off.';

/** The skills folder is the user's, so it goes with the user's own settings file and no other. */
const ownsPlugin = ({ file }: Installed) => file.path === userSettingsPath();

const loadsForUser = () => loadsPlugin({ args: ['--setting-sources', 'user'], env: shellEnv() });

function withoutPlugin(installed: Installed, plan: SettingsPlan): Connecting {
  const removes = ownsPlugin(installed) && hasUserPlugin();
  return {
    plan,
    pluginLine: removes ? `- the plugin in ${userPluginDir()}` : undefined,
    async carryOut() {
      carryOut(plan);
      if (removes) removeUserPlugin();
    },
  };
}

export const planDisconnecting = (installed: Installed) => withoutPlugin(installed, planRemoval(installed));

export async function planConnecting(
  installed: Installed,
  setup: Setup,
  surroundings: Surroundings,
): Promise<Connecting> {
  const isWanted = setup.plugin !== false && setup.sources !== 'telemetry' && ownsPlugin(installed);
  if (!isWanted || !isAtLeast(setup.version, FIRST_PLUGIN_VERSION))
    return withoutPlugin(installed, planConnection(installed, setup, surroundings));

  const target = pluginTarget(setup, 'socket' in setup.carrier ? setup.carrier.socket : undefined);
  const isCurrent = isUserPluginCurrent(target);
  // A plugin that is not there yet cannot be tried before the person has agreed, so the plan assumes that it loads.
  const withoutTools = !isCurrent || (await loadsForUser());
  if (!withoutTools) surroundings.note(NOT_LOADED);
  const plan = planConnection(installed, { ...setup, withoutTools }, surroundings);
  return {
    plan,
    pluginLine: isCurrent
      ? undefined
      : `+ the plugin in ${userPluginDir()}, tried by starting Claude Code with no prompt`,
    async carryOut() {
      assertUnchanged(plan.file);
      if (!isCurrent) installUserPlugin(target);
      const isAsPlanned = isCurrent || (await loadsForUser());
      if (!isAsPlanned) surroundings.note(NOT_LOADED);
      const final = isAsPlanned ? plan : planConnection(installed, setup, { ...surroundings, note() {} });
      carryOut(final);
    },
  };
}
