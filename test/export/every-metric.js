import { measurementsOf } from '#dist/health/runs.js';
import { fail } from './rig.js';

/** Gives each metric of the catalogue a point: one model, one tool, a complete run, a failed one and a looping one. */
export async function exerciseEveryMetric(rig) {
  const whose = { owner: 'platform', labels: { workload: 'nightly' }, context: { 'k8s.pod.name': 'nightly-1' } };
  for (const session_id of ['complete', 'failed', 'looping']) await rig.run({ session_id, ...whose });

  await rig.hook('looping', 'UserPromptSubmit');
  for (const tool_use_id of ['1', '2', '3']) {
    const call = { tool_name: 'Bash', tool_input: {}, tool_use_id };
    for (const event of ['PreToolUse', 'PermissionRequest', 'PostToolUse']) await rig.hook('looping', event, call);
  }

  await rig.hook('complete', 'UserPromptSubmit');
  await rig.hook('complete', 'Stop');
  await rig.outcome({ session_id: 'complete', check: 'tests', exit_code: 0 });
  // After the pass, which would end its incident.
  await fail(rig, 'failed');

  rig.record({ metric: 'turnDuration', value: 1 });
  const { labels } = whose;
  const verdict = { state: 'complete', reason: 'verified', result: 'verified', signals: ['looping'] };
  const figures = { usage: { cost_usd: 1 }, time_ms: { human_wait: 1000 } };
  const run = { ...verdict, ...figures, labels, claude_code_version: '2.1.300' };
  const times = { started_at: '2026-01-01T03:00:00Z', ended_at: '2026-01-01T03:10:00Z' };
  for (const measurement of measurementsOf({ ...run, ...times })) rig.record(measurement);
  rig.record({ metric: 'cost', value: 1, attributes: { ...labels, model: 'm' } });
  for (const type of ['input', 'output', 'cache_read', 'cache_creation']) {
    rig.record({ metric: 'tokens', value: 1, attributes: { ...labels, model: 'm', type } });
  }
  rig.record({ metric: 'accepted', value: 1, attributes: { source: 'hooks' } });
  rig.record({ metric: 'refused', value: 1, attributes: { cause: 'bad_input', token: 'ci' } });
  rig.record({ metric: 'dropped', value: 1, attributes: { what: 'session' } });
}
