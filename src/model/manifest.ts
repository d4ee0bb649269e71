/** Raise it when the list below changes, so that `doctor` can tell an old set-up from a broken one. */
export const MANIFEST_VERSION = 2;

/** The oldest Claude Code that the manifest was checked against. It is the safe guess for an unknown version. */
export const OLDEST_VERSION = '2.1.81';

/**
 * The hook events that the rules need, each with the first version of Claude Code that is known to accept it.
 * Before 2.1.101 one unknown event voids the whole settings file, so an unchecked older version gets no hooks.
 */
const FIRST_VERSION = {
  SessionStart: OLDEST_VERSION,
  SessionEnd: OLDEST_VERSION,
  UserPromptSubmit: OLDEST_VERSION,
  PreToolUse: OLDEST_VERSION,
  PostToolUse: OLDEST_VERSION,
  PostToolUseFailure: OLDEST_VERSION,
  PostToolBatch: '2.1.118',
  PermissionRequest: OLDEST_VERSION,
  PermissionDenied: '2.1.88',
  Notification: OLDEST_VERSION,
  Elicitation: OLDEST_VERSION,
  ElicitationResult: OLDEST_VERSION,
  Stop: OLDEST_VERSION,
  StopFailure: OLDEST_VERSION,
  Interrupt: '2.1.337',
  SubagentStart: OLDEST_VERSION,
  SubagentStop: OLDEST_VERSION,
  TeammateIdle: OLDEST_VERSION,
  PreCompact: OLDEST_VERSION,
  PostCompact: OLDEST_VERSION,
} as const;

export type ManifestEvent = keyof typeof FIRST_VERSION;
export const MANIFEST_EVENTS = Object.keys(FIRST_VERSION) as ManifestEvent[];

/** `SubagentStop` reports the same unless another hook vetoes it, so a set-up without this hook is not broken. */
export const isOptional = (event: string) => event === 'TeammateIdle';

/** The plugin replaces these, which would each start a process for every tool call. */
export const TOOL_EVENTS: readonly string[] = [
  'PreToolUse',
  'PostToolUse',
  'PostToolUseFailure',
  'PostToolBatch',
] satisfies ManifestEvent[];

/** The first version that was seen to run the plugin. An earlier one may lack an event, and then loads none of it. */
export const FIRST_PLUGIN_VERSION = '2.1.358';

function rankOf(version: string): number {
  const [major = 0, minor = 0, patch = 0] = version.split('.').map((part) => Number.parseInt(part, 10));
  return (major * 1e5 + minor) * 1e6 + patch;
}

export const isAtLeast = (version: string, first: string) => rankOf(version) >= rankOf(first);

export function knowsEvent(version: string, event: ManifestEvent): boolean {
  return isAtLeast(version, FIRST_VERSION[event]);
}

export function manifestFor(version: string): ManifestEvent[] {
  return MANIFEST_EVENTS.filter((event) => knowsEvent(version, event));
}

/** The first version that knows every event of the manifest. */
export const WHOLE_MANIFEST_VERSION = Object.values<string>(FIRST_VERSION).reduce((a, b) => (isAtLeast(a, b) ? a : b));
