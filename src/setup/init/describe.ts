import { printable } from '../../client/printable.js';
import { ourHooks } from './our-hooks.js';
import type { SettingsPlan } from './plan.js';
import type { ClaudeSettings } from './settings-file.js';
import { shownUrl } from './telemetry-route.js';

const SECRET = /TOKEN|HEADERS|HASH_KEY|DATABASE_URL/;

export function variableLine(name: string, value: unknown): string {
  return `${name} = ${value && SECRET.test(name) ? '(hidden)' : JSON.stringify(shownUrl(String(value)))}`;
}

/** One entry for each distinct handler, with the events that it serves. */
function hookEntries(settings: ClaudeSettings, others: ClaudeSettings, url: string | undefined): string[] {
  const unchanged = new Set(ourHooks(others, url).map((hook) => JSON.stringify(hook)));
  const events = new Map<string, string[]>();
  for (const hook of ourHooks(settings, url).filter((hook) => !unchanged.has(JSON.stringify(hook)))) {
    const action = String(hook.handler.command ?? `POST ${hook.handler.url}`);
    events.set(action, [...(events.get(action) ?? []), hook.event]);
  }
  return [...events].flatMap(([action, names]) => [`hooks: ${names.join(', ')}`, `    ${action}`]);
}

export function describe({ file, settings: after, record }: SettingsPlan): string {
  const before = file.settings;
  const names = Object.keys({ ...before.env, ...after.env }).filter((name) => before.env?.[name] !== after.env?.[name]);
  const side = (sign: string, { env = {} }: ClaudeSettings, name: string) =>
    name in env ? [`${sign} env.${variableLine(name, env[name])}`] : [];
  const lines = [
    ...names.flatMap((name) => [...side('-', before, name), ...side('+', after, name)]),
    ...hookEntries(before, after, record?.choices.url).map((line) => `- ${line}`),
    ...hookEntries(after, before, record?.choices.url).map((line) => `+ ${line}`),
  ];
  return [file.path, ...lines].map(printable).join('\n');
}
