import { appendFileSync, writeFileSync } from 'node:fs';
import { printable, printableJson } from '../client/printable.js';
import { codeOf } from '../model/errors.js';
import { isUnreported, knownCost } from '../model/figures.js';
import { formatDuration } from '../model/time.js';
import type { EvidenceView, SessionDetailView } from '../model/view.js';
import { hasFailed } from './checks/check.js';
import { describeBriefly, describeWithOutput } from './checks/describe.js';
import type { KnownSession } from './checks/reporter.js';
import { resumeCommand } from './claude-command.js';
import type { RunResult } from './conclude.js';
import { judgeResult } from './conclude.js';
import { fails, totalCost } from './exit-codes.js';
import { junitOf } from './junit.js';
import type { GatePlan } from './plan.js';

/** Enough to see how the turn ended. The JSON has the whole timeline. */
const LAST_EVENTS = 6;
const TELLING: EvidenceView['kind'][] = ['turn_started', 'turn_ended', 'tool_ended', 'wait_started', 'run_exited'];
/** The JSON lists every session. */
const MAX_LISTED_SESSIONS = 20;
const LABEL_WIDTH = 10;

type ReportRow = [label: string, lines: (string | false | null | undefined)[]];

const verdictOf = ({ state, reason }: { state: string; reason: string }) => `${state} (${reason})`;

function sessionRows({ usage, breakdown, evidence, ...session }: SessionDetailView): ReportRow[] {
  const requests = breakdown.models.reduce((sum, model) => sum + model.requests, 0);
  // A policy can hide the requests from the plugin, and leave it their cost.
  const isCounted = requests > 0 || usage.cost_usd === 0;
  const count = isCounted ? ` for ${requests} model request${requests === 1 ? '' : 's'}` : '';
  const cost = `$${usage.cost_usd.toFixed(4)}${count}`;
  const { model, tool } = breakdown.time_ms;
  const events = evidence.filter(({ kind }) => TELLING.includes(kind)).slice(-LAST_EVENTS);
  const eventLine = ({ at, kind, name, result }: EvidenceView) =>
    [at.slice(11, 19), kind, name, result].filter(Boolean).join(' ');
  return [
    ['Evidence', events.map(eventLine)],
    ['Delivery', [session.delivery]],
    ['Denied', [session.denied_tools.join(', ')]],
    ['Cost', [knownCost(usage) === undefined ? 'unknown' : cost]],
    ['Time', [`model ${formatDuration(model)}, tools ${formatDuration(tool)}`]],
    ['Next', [session.state !== 'complete' && session.next_action]],
    ['Session', [session.id]],
  ];
}

function table(rows: ReportRow[]): string[] {
  return rows.flatMap(([label, lines]) =>
    lines
      .filter((line): line is string => Boolean(line))
      .map((line, index) => `  ${(index === 0 ? label : '').padEnd(LABEL_WIDTH)}${printable(line)}`),
  );
}

/** The sessions that fail the job come first. */
function sessionLines({ sessions, costGaps }: RunResult): string[] {
  const views = sessions.map(({ view }) => view).sort((a, b) => Number(fails(b)) - Number(fails(a)));
  const lines = views.slice(0, MAX_LISTED_SESSIONS).map((view) => `${view.id}  ${verdictOf(view)}`);
  const cost = `${costGaps.length > 0 ? 'at least ' : ''}$${totalCost(views).toFixed(4)}`;
  return [`${views.length}, for ${cost} in all. The other rows tell of the worst.`, ...lines];
}

/** What `--json` writes. */
export type RunReport = ReturnType<typeof reportOf>;

function missingSources({ sessions, advice }: RunResult, watchesLoops: boolean): string[] {
  const attempts = sessions.flatMap(({ view }) => view.attempts.slice(-1));
  const costs = { hooks: `waits${watchesLoops ? ' and loops' : ''} went unseen`, telemetry: 'the cost is unknown' };
  return (['hooks', 'telemetry'] as const).flatMap((source) => {
    const silent = attempts.filter((attempt) => !attempt[source] && !attempt.plugin).length;
    const whose = attempts.length > 1 ? ` from ${silent} of the ${attempts.length} sessions` : '';
    const causes = advice?.[source].length ? `: ${advice[source].join('; ')}` : '';
    return silent > 0 ? `no ${source} arrived${whose}, so ${costs[source]}${causes}` : [];
  });
}

function tasksLeftBy(session: SessionDetailView | undefined): string[] {
  if (session?.reason !== 'ended_mid_turn' || !session.attempts.at(-1)?.left_tasks) return [];
  const advice = 'Have the agent stop it or wait for it, or start it outside the agent';
  return [
    `the agent had replied, and its process ended while a background task, such as a dev server, still ran. ${advice}`,
  ];
}

function briefly({ rawId, view: { id, state, reason, usage } }: KnownSession) {
  return { session_id: rawId, id, state, reason, cost_usd: usage.cost_usd };
}

function reportOf(plan: GatePlan, run: RunResult) {
  const { command, workspace } = plan;
  const { sessions, results, atEnd, agentExitCode } = run;
  const views = sessions.map(({ view }) => view);
  const { worst, raised, asked, exitCode, why } = judgeResult(plan, run);
  const session = worst?.view;
  const hasStarted = session?.reason !== 'never_started';
  const sessionId = command?.sessionId ?? (hasStarted ? worst?.rawId : undefined);
  const canResume = sessionId && hasStarted && !command?.has('no-session-persistence');
  const found = atEnd ? { state: atEnd.state, reason: atEnd.reason } : null;
  return {
    ...session,
    run: {
      exit_code: exitCode,
      why,
      agent_exit_code: agentExitCode ?? null,
      interrupted_by: run.interruption ?? null,
      at_deadline: run.stoppedOn ? null : found,
      stopped_on: run.stoppedOn ?? null,
      at_stop: run.stoppedOn ? found : null,
      signals: raised,
      cost_usd: Number(totalCost(views).toFixed(9)),
      cost_complete: run.costGaps.length === 0,
      checks: results.map((result) => ({
        name: result.name,
        passed: !hasFailed(result),
        exit_code: result.exitCode,
        duration_ms: result.durationMs,
        cause: result.cause ?? null,
        rewritten: result.rewritten ?? [],
      })),
      job: run.job ?? null,
      problems: [...run.faults, ...tasksLeftBy(session), ...missingSources(run, asked.includes('looping'))],
      reported: !run.isUnreported && sessions.length > 0,
      session_id: sessionId ?? null,
      resume_command: canResume ? resumeCommand(sessionId, workspace.dir, command?.launcher) : null,
      sessions: sessions.map(briefly),
    },
  };
}

/** Hashes raw session ids, because a check can be named after its session. */
export function forSummary(text: string, { sessions }: RunResult): string {
  return sessions.reduce((safe, { rawId, view }) => safe.replaceAll(rawId, view.id), text);
}

/** Prints the verdict, and writes it to the requested files. */
export function report(plan: GatePlan, result: RunResult, env: NodeJS.ProcessEnv): RunReport {
  const { sessions, results } = result;
  const json = reportOf(plan, result);
  const { run } = json;
  const session = sessions.find(({ view }) => view.id === json.id)?.view;
  const headline = session ? verdictOf(session) : 'no verdict';
  const unreported = session?.checks.filter(isUnreported) ?? [];
  const body = (checkLines: string[]) =>
    table([
      ['Exit', [`${run.exit_code}: ${run.why}`]],
      [run.stopped_on ? 'Stop' : 'Deadline', [result.atEnd && `found the session ${verdictOf(result.atEnd)}`]],
      ['Problems', run.problems],
      ['Checks', [...checkLines, ...unreported.map(({ name, status }) => `${status}  ${name}`)]],
      ['Signals', [run.signals.join(', ')]],
      ['Sessions', sessions.length > 1 ? sessionLines(result) : []],
      ...(session ? sessionRows(session) : []),
    ]).join('\n');
  const resume = table([['Resume', [run.resume_command]]]);

  console.error(['', `claude-vitals: ${headline}`, body(results.flatMap(describeWithOutput)), ...resume].join('\n'));

  // More people see a summary than a log, and a CI system masks secrets only in its log.
  const kept = forSummary(body(results.map(describeBriefly)), result);
  const { options } = plan;
  if (options.json) save(writeFileSync, options.json, `${printableJson(json)}\n`);
  if (options.junit) {
    const verdict = { name: 'verdict', failure: run.exit_code ? `${headline}: ${run.why}` : undefined, detail: kept };
    const checks = results.map((check) => ({
      name: forSummary(`check ${check.name}`, result),
      durationMs: check.durationMs,
      failure: hasFailed(check) ? forSummary(describeBriefly(check), result) : undefined,
    }));
    save(writeFileSync, options.junit, junitOf([verdict, ...checks]));
  }
  // Every line of the body is indented and printable, so no text in it can leave the code block.
  const summary = `\n### Claude Vitals: ${headline}\n\n${kept.replace(/^/gm, '  ')}\n`;
  if (env.GITHUB_STEP_SUMMARY) save(appendFileSync, env.GITHUB_STEP_SUMMARY, summary);
  return json;
}

/** A failed write is only reported, so that the exit code stays the verdict's. */
function save(write: (path: string, text: string) => void, path: string, text: string): void {
  try {
    write(path, text);
  } catch (error) {
    console.error(`claude-vitals: cannot write ${path} (${codeOf(error)})`);
  }
}
