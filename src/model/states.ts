/** A session's state is the first of these that holds. */
export const STATES = [
  'failed',
  'waiting_human',
  'uncertain',
  'stalled',
  'working',
  'waiting_background',
  'outcome_missing',
  'complete',
  'outcome_unknown',
  'idle',
] as const;
export type State = (typeof STATES)[number];

/** Most urgent first, which is also the order of every list of sessions. */
export const ATTENTION_STATES: readonly State[] = [
  'failed',
  'waiting_human',
  'stalled',
  'outcome_missing',
  'uncertain',
];
export const STATES_BY_URGENCY: readonly State[] = [
  ...ATTENTION_STATES,
  ...STATES.filter((state) => !ATTENTION_STATES.includes(state)),
];

/** Claude Code's own classes. A class that is not listed becomes `unknown`, so that no free text gets through. */
export const API_ERRORS = [
  'rate_limit',
  'overloaded',
  'server_error',
  'max_output_tokens',
  'authentication_failed',
  'oauth_org_not_allowed',
  'cloud_credential_error',
  'verification_required',
  'billing_error',
  'account_on_hold',
  'invalid_request',
  'model_not_found',
  'unknown',
] as const;
export type ApiErrorClass = (typeof API_ERRORS)[number];

/** The causes that a process's runner can report for its exit. */
export const STOP_CAUSES = ['budget_exceeded', 'cancelled', 'terminated', 'max_turns'] as const;
export type StopCause = (typeof STOP_CAUSES)[number];

export const REASONS = {
  failed: [...API_ERRORS, 'ended_mid_turn', 'halted', 'agent_failed', ...STOP_CAUSES],
  waiting_human: ['permission', 'question', 'plan_approval', 'elicitation', 'deferred'],
  uncertain: ['no_hooks', 'possibly_interrupted', 'monitor_gap', 'no_telemetry', 'unconfirmed', 'suspended'],
  stalled: ['tool', 'model', 'compaction', 'background', 'never_started', 'wake_up', 'exit'],
  working: ['tool', 'model', 'compaction', 'exit'],
  waiting_background: ['tasks', 'scheduled'],
  outcome_missing: ['check_failed', 'no_result'],
  complete: ['verified'],
  outcome_unknown: ['no_checks', 'pending'],
  idle: ['new', 'interrupted'],
} as const satisfies Record<State, readonly string[]>;
export type Reason<S extends State = State> = (typeof REASONS)[S][number];
export type Verdict = { [S in State]: { state: S; reason: Reason<S> } }[State];

/** The failures that somebody asked for. */
export const CHOSEN_STOPS: readonly string[] = ['cancelled', 'max_turns'] satisfies StopCause[];

/** The history stores each signal's position, so a new one goes last. */
export const SIGNALS = [
  'looping',
  'tool_failures',
  'over_budget',
  'burn_rate',
  'low_cache_hit',
  'wait_overdue',
  'wait_unowned',
  'mcp_unavailable',
  'context_full',
  'plan_limit',
] as const;
export type Signal = (typeof SIGNALS)[number];

/** The first that holds applies. */
export const DELIVERIES = [
  'delivery_failed_hidden',
  'persistence_unverified',
  'dashboard_stale',
  'manifest_drift',
  'coverage_gap',
  'stale',
  'waiting',
  'false_complete',
  'healthy',
  'delivered',
] as const;
export type Delivery = (typeof DELIVERIES)[number];

/** The verdicts that blame the pipeline and not the session. */
export const BROKEN_DELIVERIES: readonly Delivery[] = DELIVERIES.slice(0, DELIVERIES.indexOf('stale'));
