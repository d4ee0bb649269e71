// Reads Claude Code's settings files, for the mistakes that starting it cannot show.

import { DEFAULT_HTTP_ADDR } from '../../config/address.js';
import type { Variables } from '../init/claude-settings.js';
import { copiedScript } from '../init/hook-install.js';
import { envOf, type Layer, readLayers } from '../init/layers.js';
import { type OurHook, ourHooks } from '../init/our-hooks.js';
import { readRecord } from '../init/record.js';
import { error, type Finding } from './report.js';

export type ConfiguredHook = OurHook & { layer: Layer };

export const runsCopiedScript = ({ handler }: ConfiguredHook) => String(handler.command).includes(copiedScript());

export interface Configured {
  /** Weakest first. */
  layers: Layer[];
  env: Variables;
  /** The sidecar that the user's or the managed settings name. */
  url?: string;
  unreadable: Finding[];
}

export function readConfigured(userPath: string, managedDir: string): Configured {
  const unreadable: Finding[] = [];
  const layers = readLayers(userPath, managedDir, (path, { message }) =>
    unreadable.push(error('unreadable_settings', 'manifest_drift', message, `Mend ${path}.`)),
  );
  // A project's settings come with a clone, so they must not choose where our token goes.
  const hooks = layers.flatMap(({ scope, settings }) => (scope === 'project' ? [] : ourHooks(settings)));
  const url = hooks.find((hook) => hook.url)?.url ?? readRecord(userPath)?.choices.url;
  return { layers, env: envOf(layers), url, unreadable };
}

/** All our hooks, whichever sidecar they go to. */
export function configuredHooks({ layers, env }: Configured, url: string): (ConfiguredHook & { url: string })[] {
  const byDefault = env.VITALS_URL ?? `http://${DEFAULT_HTTP_ADDR}`;
  return layers.flatMap((layer) =>
    ourHooks(layer.settings, url).map((hook) => ({ ...hook, url: hook.url ?? byDefault, layer })),
  );
}
