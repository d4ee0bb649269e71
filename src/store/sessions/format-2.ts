// Format 2 took an attempt's usage from one source, and had older names for two fields.

import type { InferredAttempt, InferredSession, InferredTurn, LastModelEvent } from '../../inference/state.js';
import type { Sealed } from '../../model/events.js';
import { ownJobId } from '../../model/jobs.js';
import { sumOf } from '../../model/plugin.js';
import type { RunOutcome } from '../../model/runs.js';
import type { RunStatus, Session, Spend, Usage } from '../../model/session.js';
import { workloadKey } from '../../model/workloads.js';

export type UsageV2 = Omit<Usage, 'told'> & { fromEvents?: boolean; credit?: Spend };
export type TurnV2 = InferredTurn & { lastWord?: LastModelEvent };

export interface AttemptV2 extends Omit<InferredAttempt, 'usage' | 'turns' | 'run'> {
  usage: UsageV2;
  turns: TurnV2[];
  run?: Omit<RunStatus, 'outcome' | 'job' | 'context'> & { bearing: RunOutcome };
}

export type SessionV2 = Omit<InferredSession, 'format' | 'attempts'> & { format: 2; attempts: AttemptV2[] };

export function upgradeV2(old: SessionV2): InferredSession {
  const session: InferredSession = {
    ...old,
    format: 3,
    attempts: old.attempts.map((attempt) => attemptOf(old, attempt)),
  };
  return old.outbound ? inFirstEpoch(session, old.outbound.sealed, old.outbound.number) : session;
}

/** A relay of format 2 had no epochs. */
export function inFirstEpoch<S extends Session>(session: S, sealed: Sealed, number: number): S {
  const attempts = session.attempts.map((attempt) => ({ ...attempt, relayKey: `${attempt.number}` }));
  return { ...session, attempts, outbound: { sealed, number, epochs: [['first', 1]] } };
}

function attemptOf(
  { id, sender: { scope } }: SessionV2,
  { usage: { fromEvents, credit: _, ...usage }, turns, run, ...same }: AttemptV2,
): InferredAttempt {
  const { bearing, ...status } = run ?? {};
  return {
    ...same,
    // The metrics start again from nothing beside the log, so they can only be behind it.
    usage: { ...usage, told: { [fromEvents ? 'log' : 'metric']: sumOf(usage.models) } },
    turns: turns.map(({ lastWord, ...turn }) => ({ ...turn, lastModelEvent: lastWord })),
    run:
      run &&
      ({
        ...status,
        outcome: bearing,
        job: ownJobId(id, same.number),
        context: {},
        workload: run.labels.workload && workloadKey(run.labels.workload, scope),
      } as RunStatus),
  };
}
