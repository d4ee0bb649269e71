// Adds our hooks and variables to a person's settings, and removes them again. It does no I/O.

import { isDeepStrictEqual } from 'node:util';
import { UserError } from '../../model/errors.js';
import { isObject } from '../../model/json.js';
import { telemetryEnv, type Variables } from './claude-settings.js';
import { isOurs, ourHooks } from './our-hooks.js';
import type { ClaudeSettings } from './settings-file.js';

export interface Additions {
  env: Variables;
  hooks: Record<string, unknown[]>;
}

export interface Undo {
  /** `before` is absent for a variable that was not set. */
  variables: Record<string, { written: string; before?: unknown }>;
  /** Which of `env`, `hooks` and `hooks.EVENT` existed before, and were empty. */
  empties: string[];
}

const isEmpty = (value: unknown) => typeof value === 'object' && value !== null && Object.keys(value).length === 0;

function groupsWithoutOurs(groups: unknown[], url: string | undefined): unknown[] {
  return groups.flatMap((group) => {
    if (!isObject(group) || !Array.isArray(group.hooks)) return [group];
    const theirs = group.hooks.filter((handler) => !isOurs(handler, url));
    return theirs.length === 0 && group.hooks.length > 0 ? [] : [{ ...group, hooks: theirs }];
  });
}

/** For settings copied from another machine without their record. A variable is ours if we would have written it. */
export function guessUndo(settings: ClaudeSettings): Undo {
  const url = ourHooks(settings).find((hook) => hook.url)?.url;
  const { VITALS_TOKEN: token, OTEL_EXPORTER_OTLP_ENDPOINT: endpoint } = settings.env ?? {};
  if (!url) return { variables: {}, empties: [] };
  const all = telemetryEnv({ url, token: token?.toString(), cumulative: true });
  const ours = Object.entries(all).filter(([name]) => endpoint === url || name === 'VITALS_TOKEN');
  return { variables: Object.fromEntries(ours.map(([name, written]) => [name, { written }])), empties: [] };
}

/** A variable that the person has changed since is theirs, and stays. */
export function unmerge(settings: ClaudeSettings, undo: Undo, url?: string): ClaudeSettings {
  const env = { ...settings.env };
  for (const [name, { written, before }] of Object.entries(undo.variables)) {
    if (env[name] !== written) continue;
    if (before === undefined) delete env[name];
    else env[name] = before;
  }

  const emptiedByUs = (place: string, now: unknown, was: unknown) =>
    isEmpty(now) && !isEmpty(was) && !undo.empties.includes(place);
  const hooks: Record<string, unknown> = {};
  for (const [event, groups] of Object.entries(settings.hooks ?? {})) {
    const theirs = Array.isArray(groups) ? groupsWithoutOurs(groups, url) : groups;
    if (!emptiedByUs(`hooks.${event}`, theirs, groups)) hooks[event] = theirs;
  }

  const result: ClaudeSettings = { ...settings, env, hooks };
  for (const key of ['env', 'hooks']) if (emptiedByUs(key, result[key], settings[key])) delete result[key];
  return result;
}

/** `theirs` is `current` after `unmerge`. */
export function merge(current: ClaudeSettings, theirs: ClaudeSettings, additions: Additions) {
  const hooks = { ...theirs.hooks };
  for (const [event, ours] of Object.entries(additions.hooks)) {
    const others = hooks[event] ?? [];
    if (!Array.isArray(others)) throw new UserError(`"hooks.${event}" in the settings must be a list`);
    // Our hooks keep their position, so that a second run changes nothing after the person has added a hook.
    const now = current.hooks?.[event];
    const place = Array.isArray(now) ? now.findIndex((group) => isDeepStrictEqual(group, ours[0])) : -1;
    hooks[event] = others.toSpliced(place < 0 ? others.length : place, 0, ...ours);
  }

  const settings: ClaudeSettings = { ...theirs };
  if (!isEmpty(additions.env)) settings.env = { ...theirs.env, ...additions.env };
  if (!isEmpty(additions.hooks)) settings.hooks = hooks;

  const events = Object.entries(theirs.hooks ?? {}).map(([event, groups]) => [`hooks.${event}`, groups]);
  const places = [['env', theirs.env], ['hooks', theirs.hooks], ...events];
  const undo: Undo = {
    variables: Object.fromEntries(
      Object.entries(additions.env).map(([name, written]) => [name, { written, before: theirs.env?.[name] }]),
    ),
    empties: places.filter(([, value]) => isEmpty(value)).map(([place]) => String(place)),
  };
  return { settings, undo };
}
