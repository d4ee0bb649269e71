import type { Delivery, State } from '../model/states.js';

export const STATE_NAMES: Record<State, string> = {
  failed: 'Failed',
  waiting_human: 'Waiting for a person',
  stalled: 'Stalled',
  outcome_missing: 'Outcome missing',
  uncertain: 'Uncertain',
  working: 'Working',
  waiting_background: 'Background work',
  complete: 'Complete',
  outcome_unknown: 'Outcome unknown',
  idle: 'Idle',
};

export const DELIVERY_MEANINGS: Record<Delivery, string> = {
  delivery_failed_hidden: 'Claude Code reports running its hooks, but none arrives. Run claude-vitals doctor.',
  persistence_unverified: 'An event was accepted, but cannot be read back. Run claude-vitals doctor.',
  dashboard_stale: 'The evidence is stored, but the backend has not taken it. Its dashboards are behind.',
  manifest_drift: 'A hook that the rules need is not registered. Run claude-vitals init.',
  coverage_gap: 'An expected event is missing, or a wait is overdue or has no owner.',
  stale: 'Work should be under way, and the newest evidence is too old to show it.',
  waiting: 'The wait has an owner and is inside its deadline.',
  false_complete: 'The turn stopped, but its declared outcome is missing.',
  healthy: 'The evidence has arrived, and the outcome passed its checks.',
  delivered: 'The evidence has arrived. No outcome is verified yet.',
};
