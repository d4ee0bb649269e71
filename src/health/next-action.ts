import type { Status } from '../model/session.js';
import type { REASONS, Reason, State } from '../model/states.js';

const RETRY_HELPS = 'A bounded retry after a pause can help.';
const CREDENTIALS = 'A person must repair the credentials or their access. A retry will not help.';
const ACCOUNT = 'A person must settle the account. A retry will not help.';
const BEFORE_A_NUDGE = 'before one nudge.';
const NONE = 'None.';

const NEXT_ACTIONS: { [S in keyof typeof REASONS]: Record<Reason<S>, string> } = {
  failed: {
    rate_limit: `The rate limit was reached. ${RETRY_HELPS}`,
    overloaded: `The API is overloaded. ${RETRY_HELPS}`,
    server_error: `The API failed. ${RETRY_HELPS}`,
    max_output_tokens: 'The reply hit its length limit. Resume once, with a smaller step.',
    authentication_failed: CREDENTIALS,
    oauth_org_not_allowed: CREDENTIALS,
    cloud_credential_error: CREDENTIALS,
    verification_required: ACCOUNT,
    billing_error: ACCOUNT,
    account_on_hold: ACCOUNT,
    invalid_request: 'The API refused the request. A person must change it; a retry will not help.',
    model_not_found: 'A person must name a model that this account can use. A retry will not help.',
    unknown: "Read the agent's own output for the error before one retry.",
    budget_exceeded: 'It was stopped for its budget. A person must review the spending before another run.',
    ended_mid_turn: 'The process ended during its work. Find out why and inspect the workspace before resuming.',
    cancelled: 'It was cancelled during its work. Inspect the workspace before resuming.',
    terminated:
      'It was told to terminate during its work, as an evicted pod is. Inspect the workspace before resuming.',
    max_turns: 'It reached its --max-turns. Raise the limit or shrink the task, and resume.',
    agent_failed: 'The turn finished, and the process exited with an error. Read its output before another run.',
    halted: 'Another hook or Claude Code itself stopped the turn. Read its output for the cause before resuming.',
  },
  waiting_human: {
    permission: 'Tell the owner that a tool needs permission.',
    question: 'Tell the owner that a question needs an answer.',
    plan_approval: 'Tell the owner that a plan needs approval.',
    elicitation: 'Tell the owner that an MCP server needs input.',
    deferred: 'A hook deferred a tool call. Decide on it, and resume the session.',
  },
  uncertain: {
    no_hooks:
      'Hooks do not arrive, so this may be a wait, an interruption or an exit. Run claude-vitals init, then doctor.',
    possibly_interrupted:
      'A person or another hook may have stopped it unseen. Look at the session itself, then run doctor.',
    monitor_gap: 'Events may have been missed while the monitor or the machine was away. Look at the session itself.',
    no_telemetry:
      'Only telemetry could tell what came next, and it has not. Look at the session itself, then run doctor.',
    unconfirmed: 'Nothing has confirmed what it waits for, or who attends. Look at the session itself.',
    suspended: 'The process has stopped reporting in mid-work. It may be suspended or asleep. Look at its terminal.',
  },
  stalled: {
    tool: `Check that the process is alive, and how long this tool should take, ${BEFORE_A_NUDGE}`,
    model: `Check that the process is alive and can reach the API ${BEFORE_A_NUDGE}`,
    compaction: `Check that the process is alive, and how long compaction should take, ${BEFORE_A_NUDGE}`,
    background: `Check that the background work is alive, and how long it should take, ${BEFORE_A_NUDGE}`,
    never_started: 'Check that the process started and can reach the sidecar.',
    wake_up: 'A scheduled wake-up did not come. Check that the process is alive.',
    exit: 'It has replied and has not exited. Find what holds it, such as a hook, and end it.',
  },
  working: { tool: NONE, model: NONE, compaction: NONE, exit: NONE },
  waiting_background: {
    tasks: 'Background work is still running. Watch its age; do not restart.',
    scheduled: 'A wake-up is scheduled. Do not restart.',
  },
  outcome_missing: {
    check_failed: 'Look at the check that failed, and keep the work for inspection.',
    no_result: 'Find out why a declared check did not report, and keep the work for inspection.',
  },
  complete: { verified: 'Keep the evidence.' },
  outcome_unknown: { no_checks: 'Review the result, or declare a check.', pending: "Wait for the checks' results." },
  idle: { new: NONE, interrupted: NONE },
};

export function nextActionFor({ state, reason }: Status): string {
  const actions: Record<State, Partial<Record<Reason, string>>> = NEXT_ACTIONS;
  return actions[state][reason] ?? NONE;
}
