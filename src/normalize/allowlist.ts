// The shape of every string that is kept. A string that does not fit becomes a fixed word or is left out, never
// truncated. `claude-vitals hook` and the plugin load this file, so it imports nothing.

/** Far longer than a UUID or a tool call's id. */
export const MAX_ID_LENGTH = 256;
/** Room for a Kubernetes namespace and name, or an e-mail address. */
export const MAX_LABEL_LENGTH = 128;
/** Longer than any real duration. A span that started this long ago still has a valid time. */
export const MAX_DURATION_MS = 30 * 86_400_000;

const BUILT_IN_TOOL = /^[A-Z][A-Za-z0-9]{0,47}$/;
/** With a gateway's prefix such as `anthropic/`, Bedrock's `:0`, Vertex's `@20260101` or a `[1m]`. */
const MODEL = /^([a-z_-]{1,24}\/){0,2}[A-Za-z0-9][\w.:-]{0,79}(@\w{1,16})?(\[\w{1,8}\])?$/;
/** Bedrock's ARNs and Vertex's resource names hold an account or a project before the last slash. */
const CLOUD_RESOURCE = /(^|\/)(arn:|projects\/|accounts\/)/;
const VERSION = /^\d{1,5}\.\d{1,5}\.\d{1,9}([-+][\w.-]{1,40})?$/;
const LABEL = new RegExp(`^[^\\p{C}\\p{Zl}\\p{Zp}]{1,${MAX_LABEL_LENGTH}}$`, 'u');

/** Any other type of subagent was named by a user. */
export const BUILT_IN_AGENTS = [
  'general-purpose',
  'Explore',
  'Plan',
  'Bash',
  'fork',
  'claude-code-guide',
  'statusline-setup',
  'output-style-setup',
];

export function matching(shape: RegExp, value: unknown): string | undefined {
  return typeof value === 'string' && shape.test(value) ? value : undefined;
}

export function oneOf<T extends string>(known: readonly T[], value: unknown): T | undefined {
  return known.find((each) => each === value);
}

/** A raw identifier, which must be hashed before it is kept. */
export function rawId(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' && value.length <= MAX_ID_LENGTH ? value : undefined;
}

/** A teammate's id holds a user's name for it, before the unique part. */
export function agentId(value: unknown): string | undefined {
  return rawId(value)?.replace(/^a.+-([0-9a-f]{16})$/s, 'a$1');
}

/** Users name their MCP servers and tools. Claude Code's telemetry calls them all `mcp_tool`, and so do we. */
export function toolName(value: unknown): string {
  if (typeof value === 'string' && value.startsWith('mcp_')) return 'mcp_tool';
  return matching(BUILT_IN_TOOL, value) ?? 'other';
}

/** For those who ask for it: every tool of an MCP server is named `mcp__SERVER`. */
export function toolOrServerName(value: unknown): string {
  return /^mcp__[\w-]{1,48}?(?=__|$)/.exec(String(value))?.[0] ?? toolName(value);
}

/** As Claude Code writes a server's name in its tools' names. */
export const toolOfServer = (name: unknown) => `mcp__${String(name).replace(/[^\w-]/g, '_')}`;

export function agentType(value: unknown): string {
  return oneOf(BUILT_IN_AGENTS, value) ?? 'custom';
}

export function modelName(value: unknown): string {
  if (typeof value !== 'string') return 'unknown';
  // A slice would keep the whole string in memory.
  if (value.length > MAX_ID_LENGTH) return 'other';
  const name = CLOUD_RESOURCE.test(value) ? value.slice(value.lastIndexOf('/') + 1) : value;
  return matching(MODEL, name) && !CLOUD_RESOURCE.test(name) ? name : 'other';
}

export function version(value: unknown): string | undefined {
  return matching(VERSION, value);
}

/** An owner or a label's value: any text on one line. */
export function labelValue(value: unknown): string | undefined {
  return matching(LABEL, value);
}

/** Older versions of Claude Code send numbers as strings. NaN fails both comparisons. */
export function amount(value: unknown, max: number): number | undefined {
  const number = typeof value === 'string' && value !== '' ? Number(value) : value;
  return typeof number === 'number' && number >= 0 && number <= max ? number : undefined;
}

/** An editor drives Claude Code as the SDK does, but for a person. */
export const ATTENDED_ENTRY_POINT = /^(cli|claude-(vscode|desktop|jetbrains).*)$/;

/** Only in these tools is `timeout` known to be a limit in milliseconds. */
export function declaredTimeout(tool: unknown, timeout: unknown): number | undefined {
  return oneOf(['Bash', 'PowerShell', 'TaskOutput'], tool) && amount(timeout, MAX_DURATION_MS);
}

/** The HTTP status in the reply that Claude Code writes for an API error. */
export function statusIn(reply: unknown): number | undefined {
  return amount(/^(?:[^·\n]{0,40}· )?API Error: \D{0,40}\b([45]\d\d)\b/.exec(String(reply))?.[1], 599);
}
