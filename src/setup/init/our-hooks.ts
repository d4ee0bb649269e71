import { sameUrl } from '../../config/address.js';
import { textOfWord, WORD_PATTERN as WORD } from '../../config/shell.js';
import { isObject } from '../../model/json.js';
import { COMMAND_MARK } from './hook-commands.js';
import type { ClaudeSettings } from './settings-file.js';

export interface OurHook {
  event: string;
  handler: Record<string, unknown>;
  /** The sidecar's base URL, where the hook names one. */
  url?: string;
  /** The hook fires only for some tools or causes. */
  narrowed: boolean;
}

/** Marks the http hooks that earlier releases wrote, so that `init` can replace them. */
const MANIFEST_HEADER = 'Vitals-Manifest';

const BY_HAND = new RegExp(`^claude-vitals hook(?: --url ${WORD})?$`);
const URL_IN_COMMAND = new RegExp(` (?:--url|@-) (${WORD})`);

const baseOf = (url: string) => url.replace(/\/v1\/hooks$/, '');
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function urlOf({ url, command }: Record<string, unknown>): string | undefined {
  if (typeof url === 'string') return baseOf(url);
  const word = URL_IN_COMMAND.exec(String(command))?.[1];
  return word && baseOf(textOfWord(word));
}

/** Our hooks have a mark, run plain `claude-vitals hook`, or post to the sidecar at `url`. */
export function isOurs(handler: unknown, url?: string): handler is Record<string, unknown> {
  if (!isObject(handler)) return false;
  const { type, headers, command } = handler;
  if (type === 'http') return (isObject(headers) && MANIFEST_HEADER in headers) || sameUrl(urlOf(handler), url);
  return typeof command === 'string' && (command.endsWith(COMMAND_MARK) || BY_HAND.test(command));
}

export function ourHooks({ hooks = {} }: ClaudeSettings, url?: string): OurHook[] {
  function inGroup(event: string, group: Record<string, unknown>): OurHook[] {
    const hasMatcher = !['', '*', '.*'].includes(String(group.matcher ?? ''));
    const ours = listOf(group.hooks).filter((handler) => isOurs(handler, url));
    return ours.map((handler) => ({ event, handler, url: urlOf(handler), narrowed: hasMatcher || 'if' in handler }));
  }
  return Object.keys(hooks).flatMap((event) => listOf(hooks[event]).flatMap((group) => inGroup(event, Object(group))));
}
