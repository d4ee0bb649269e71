import type { HookReply } from '../../model/api.js';

/** `continue: false` alone stops the agent only after the tool has run, so the tool is denied as well. */
export function denial(why: string): HookReply {
  const reason = `Claude Vitals stopped this session: ${why}.`;
  return {
    continue: false,
    stopReason: reason,
    hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: reason },
  };
}

/**
 * The only text that a hook ever prints. None of it comes from a reply, so no reply can approve a tool,
 * change its input or add to the model's context.
 */
export const DENIAL = JSON.stringify(denial('it is over its budget'));

export const isDenial = (reply: unknown) => Object(Object(reply).hookSpecificOutput).permissionDecision === 'deny';
