// What each signal means, and what to do about it.

import type { Signal } from './states.js';

const READ_TIMELINE = 'Read its timeline before another run.';
const REVIEW_SPENDING = 'A person must review the spending before another run.';

export const SIGNAL_ADVICE: Record<Signal, string> = {
  looping: `An agent keeps making the same call. ${READ_TIMELINE}`,
  tool_failures: `An agent's tool calls keep failing, or are denied. ${READ_TIMELINE}`,
  over_budget: `It has spent more than its budget. ${REVIEW_SPENDING}`,
  burn_rate: `It spends unusually fast. ${REVIEW_SPENDING}`,
  low_cache_hit: `Little of its input comes from the prompt cache. ${REVIEW_SPENDING}`,
  wait_overdue: 'A wait for a person is past its deadline. Answer it, or allow the tool beforehand.',
  wait_unowned: 'A person is needed, and it has no owner to tell. Allow the tool beforehand, or name an owner.',
  mcp_unavailable:
    'An MCP server did not connect or has died, so its tools are missing. See which with claude mcp list.',
  context_full: 'Its context is nearly full. Run /compact, or split the task.',
  plan_limit: "Its plan's limit is nearly used up. Put long work off until the limit resets.",
};
