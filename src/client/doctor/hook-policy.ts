// The settings that keep Claude Code from running a hook that is there.
import type { Layer } from '../init/layers.js';
import { blocksHttpHooks } from '../init/sandbox.js';
import { isOn } from '../init/telemetry-route.js';
import type { Configured, ConfiguredHook } from './configured.js';
import { error, type Finding } from './report.js';

const disabled = (message: string, fix: string) => error('hooks_disabled', 'manifest_drift', message, fix);

/** Claude Code merges such a list across files. Undefined when no file has one, which allows everything. */
export function mergedList(layers: Layer[], key: string): string[] | undefined {
  const lists = layers.map(({ settings }) => settings[key]).filter(Array.isArray);
  return lists.length > 0 ? lists.flat().map(String) : undefined;
}

function matches(pattern: string, url: string): boolean {
  const literal = (text: string) => text.replace(/[^\w]/g, '\\$&');
  return new RegExp(`^${pattern.split(/\*+/).map(literal).join('.*')}$`).test(url);
}

export function whyDisabled({ layer, handler }: ConfiguredHook, { layers, env }: Configured): Finding | undefined {
  const managed = layers.filter(({ scope }) => scope === 'managed');
  const switchedOn = (key: string, among: Layer[]) => {
    const strongest = among.findLast(({ settings }) => key in settings);
    return strongest?.settings[key] === true ? strongest.path : undefined;
  };

  const all = switchedOn('disableAllHooks', layer.scope === 'managed' ? managed : layers);
  if (all) return disabled(`disableAllHooks is set in ${all}`, `Remove disableAllHooks from ${all}.`);

  const policy = layer.scope !== 'managed' && switchedOn('allowManagedHooksOnly', managed);
  if (policy) {
    const fix = 'Ask your administrator to add what claude-vitals init --managed prints.';
    return disabled(`allowManagedHooksOnly in ${policy} blocks your hooks`, fix);
  }
  if (isOn(env.CLAUDE_CODE_SIMPLE)) {
    return disabled('CLAUDE_CODE_SIMPLE is set, which runs no hooks, like --bare', 'Unset CLAUDE_CODE_SIMPLE.');
  }

  const settings = layers.map((each) => each.settings);
  if (handler.type === 'http' && URL.canParse(String(handler.url)) && blocksHttpHooks(settings, String(handler.url))) {
    const message = "Claude Code's sandbox blocks http hooks";
    return error('hooks_sandboxed', 'delivery_failed_hidden', message, 'Run: claude-vitals init --transport command');
  }

  const allowed = mergedList(layers, 'allowedHttpHookUrls');
  if (handler.type === 'http' && allowed && !allowed.some((pattern) => matches(pattern, String(handler.url)))) {
    const fix = 'Add it to that list, or run: claude-vitals init --transport command';
    return disabled(`allowedHttpHookUrls does not allow ${handler.url}`, fix);
  }
  return undefined;
}
