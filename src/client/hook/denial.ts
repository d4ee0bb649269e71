import type { HookReply } from '../../model/api.js';

const REASON = 'Claude Vitals stopped this session: it is over its budget.';

/**
 * All that a hook ever prints. No part of it comes from a reply, so that no reply can approve a tool, change its input
 * or add to the model's context.
 */
export const DENIAL = JSON.stringify({
  continue: false,
  stopReason: REASON,
  hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: REASON },
} satisfies HookReply);

export const isDenial = (reply: unknown) => Object(Object(reply).hookSpecificOutput).permissionDecision === 'deny';
