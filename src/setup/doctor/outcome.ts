import { lacksToken, type Probe } from './probe.js';
import { error, failed, judged, type Result, skipped } from './report.js';

export async function tryOutcome({ api, canary }: Probe): Promise<Result> {
  try {
    await api.reportOutcome({ session_id: canary.id, check: 'canary', exit_code: 0 });
  } catch (refusal) {
    if (lacksToken(refusal)) return skipped('needs VITALS_OUTCOME_TOKEN');
    throw refusal;
  }
  const state = (await api.lookup(canary.id))?.state;
  if (state === 'complete') return judged('a passing check made the canary complete');
  const message = `a passing check was accepted, but the canary is ${state ?? 'gone'}`;
  return failed(
    error('outcome_lost', 'false_complete', message, 'See that /v1/outcomes reaches the same store as the hooks.'),
  );
}
