import { nextActionFor } from '../health/next-action.js';
import type { OWN_REASONS } from '../model/jobs.js';
import type { Status } from '../model/session.js';
import { SIGNAL_ADVICE } from '../model/signals.js';
import type { Cause } from '../model/workloads.js';

const IN_THE_TIMELINE = 'Read its timeline before another run.';

const NEXT_ACTIONS: Record<
  (typeof OWN_REASONS)[number] | 'missed' | 'job_lost' | 'max_duration' | 'no_checks',
  string
> = {
  missed:
    'No job has begun. See that the scheduler is not suspended, and that its jobs can start and reach the sidecar.',
  job_lost: 'The job stopped reporting and never ended. See whether its pod or its runner was killed.',
  max_duration: 'The job is taking longer than it should. See what it is doing before you end it.',
  deadline: `The job ran out of time. ${IN_THE_TIMELINE}`,
  no_work: "The agent took no turn, or was interrupted. Read the job's output.",
  unfinished: `The job ended while its session was still at work. ${IN_THE_TIMELINE}`,
  no_verdict: "The job could not get a verdict. Read the problems in the job's report.",
  no_gate: 'The job ended without its gate step, so nothing was checked. Add that step, with if: always().',
  no_checks: 'The job requires a check, and has none. Declare one.',
  cost_unknown: "Some of the job's cost was not seen, so its budget may not have held. Read the job's report.",
  ...SIGNAL_ADVICE,
};

const NO_CHECK =
  'This workload has checks, and this job reported none. Find out why. If it has none any more, declare or delete the workload.';

export function adviceFor({ state, reason, check }: Cause): string {
  if (reason === 'no_result' && !check) return NO_CHECK;
  const actions: Partial<Record<string, string>> = NEXT_ACTIONS;
  return actions[reason] ?? nextActionFor({ state, reason } as Status);
}
