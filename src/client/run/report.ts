import { appendFileSync, writeFileSync } from 'node:fs';
import { formatDuration } from '../../config/format.js';
import { knownCost } from '../../model/cost.js';
import type { EvidenceView, SessionDetailView } from '../../model/view.js';
import { hasFailed } from '../checks/check.js';
import { describeResult, describeWithOutput } from '../checks/describe.js';
import type { Known } from '../checks/reporter.js';
import { printable, printableJson } from '../printable.js';
import { resumeCommand } from './claude-command.js';
import type { RunResult } from './conclude.js';
import { fails, judge, raisedSignals, totalCost, worstOf } from './exit-codes.js';
import { junitOf } from './junit.js';
import { causesIn } from './options.js';
import type { GatePlan } from './plan.js';

/** Enough to see how the turn ended. The JSON has the whole timeline. */
const LAST_EVENTS = 6;
const TELLING: EvidenceView['kind'][] = ['turn_started', 'turn_ended', 'tool_ended', 'wait_started', 'run_exited'];
/** The JSON has them all. */
const MAX_LISTED_SESSIONS = 20;
const LABEL_WIDTH = 10;

type Row = [label: string, lines: (string | false | null | undefined)[]];

const verdictOf = ({ state, reason }: { state: string; reason: string }) => `${state} (${reason})`;

function sessionRows({ usage, breakdown, evidence, ...session }: SessionDetailView): Row[] {
  const requests = breakdown.models.reduce((sum, model) => sum + model.requests, 0);
  const { model, tool } = breakdown.time_ms;
  const events = evidence.filter(({ kind }) => TELLING.includes(kind)).slice(-LAST_EVENTS);
  const eventLine = ({ at, kind, name, result }: EvidenceView) =>
    [at.slice(11, 19), kind, name, result].filter(Boolean).join(' ');
  return [
    ['Evidence', events.map(eventLine)],
    ['Delivery', [session.delivery]],
    ['Denied', [session.denied_tools.join(', ')]],
    [
      'Cost',
      [
        knownCost(usage) === undefined
          ? 'unknown'
          : `$${usage.cost_usd.toFixed(4)} for ${requests} model request${requests === 1 ? '' : 's'}`,
      ],
    ],
    ['Time', [`model ${formatDuration(model)}, tools ${formatDuration(tool)}`]],
    ['Next', [session.state !== 'complete' && session.next_action]],
    ['Session', [session.id]],
  ];
}

function table(rows: Row[]): string[] {
  return rows.flatMap(([label, lines]) =>
    lines
      .filter((line): line is string => Boolean(line))
      .map((line, index) => `  ${(index === 0 ? label : '').padEnd(LABEL_WIDTH)}${printable(line)}`),
  );
}

/** Those that fail the job come first. */
function sessionLines(sessions: Known[]): string[] {
  const views = sessions.map(({ view }) => view).sort((a, b) => Number(fails(b)) - Number(fails(a)));
  const lines = views.slice(0, MAX_LISTED_SESSIONS).map((view) => `${view.id}  ${verdictOf(view)}`);
  return [`${views.length}, for $${totalCost(views).toFixed(4)} in all. The other rows tell of the worst.`, ...lines];
}

/** What `--json` writes. */
export type Report = ReturnType<typeof reportOf>;

function reportOf({ options, command, workspace, budgetUsd }: GatePlan, run: RunResult) {
  const { sessions, results, atEnd, agentExitCode } = run;
  const views = sessions.map(({ view }) => view);
  const worst = worstOf(sessions, agentExitCode);
  const session = worst?.view;
  const raised = raisedSignals(views, budgetUsd);
  // An agent that ends before --stop-on has seen the signal fails all the same.
  const asked = causesIn(options);
  const tripped = raised.filter((signal) => asked.includes(signal));
  const isBlind = asked.includes('looping') && views.some(({ attempts }) => attempts?.at(-1)?.hooks === false);
  const { exitCode, why } = judge({ ...run, session, tripped, requireChecks: options.requireChecks });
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
      checks: results.map((result) => ({
        name: result.name,
        passed: !hasFailed(result),
        exit_code: result.exitCode,
        duration_ms: result.durationMs,
        cause: result.cause ?? null,
      })),
      problems: [...run.faults, ...(isBlind ? ['no hook arrived, and without hooks looping is never raised'] : [])],
      session_id: sessionId ?? null,
      resume_command: canResume ? resumeCommand({ launcher: command?.launcher, sessionId }, workspace.dir) : null,
      sessions: sessions.map(({ rawId, view: { id, state, reason, usage } }) => ({
        session_id: rawId,
        id,
        state,
        reason,
        cost_usd: usage.cost_usd,
      })),
    },
  };
}

/** Prints the verdict, and writes it where else it is wanted. */
export function report(plan: GatePlan, result: RunResult, env: NodeJS.ProcessEnv): Report {
  const { sessions, results } = result;
  const json = reportOf(plan, result);
  const { run } = json;
  const session = sessions.find(({ view }) => view.id === json.id)?.view;
  const headline = session ? verdictOf(session) : 'no verdict';
  const unreported = session?.checks.filter(({ status }) => status === 'void' || status === 'no_result') ?? [];
  const body = (checkLines: string[]) =>
    table([
      ['Exit', [`${run.exit_code}: ${run.why}`]],
      [run.stopped_on ? 'Stop' : 'Deadline', [result.atEnd && `found the session ${verdictOf(result.atEnd)}`]],
      ['Problems', run.problems],
      ['Checks', [...checkLines, ...unreported.map(({ name, status }) => `${status}  ${name}`)]],
      ['Signals', [run.signals.join(', ')]],
      ['Sessions', sessions.length > 1 ? sessionLines(sessions) : []],
      ...(session ? sessionRows(session) : []),
      ['Resume', [run.resume_command]],
    ]).join('\n');

  console.error(`\nclaude-vitals: ${headline}\n${body(results.flatMap(describeWithOutput))}`);
  // A check's output may hold a secret, which a CI system masks only in its log.
  const kept = body(results.map(describeResult));
  const { options } = plan;
  if (options.json) save(writeFileSync, options.json, `${printableJson(json)}\n`);
  if (options.junit) {
    const verdict = { name: 'verdict', failure: run.exit_code ? `${headline}: ${run.why}` : undefined, detail: kept };
    const checks = results.map((check) => ({
      name: `check ${check.name}`,
      durationMs: check.durationMs,
      failure: hasFailed(check) ? describeResult(check) : undefined,
    }));
    save(writeFileSync, options.junit, junitOf([verdict, ...checks]));
  }
  // Every line of the body is indented and printable, so no text in it can leave the code block.
  const summary = `\n### Claude Vitals: ${headline}\n\n${kept.replace(/^/gm, '  ')}\n`;
  if (env.GITHUB_STEP_SUMMARY) save(appendFileSync, env.GITHUB_STEP_SUMMARY, summary);
  return json;
}

/** The verdict has been reached, and the exit code is its own. */
function save(write: (path: string, text: string) => void, path: string, text: string): void {
  try {
    write(path, text);
  } catch (error) {
    console.error(`claude-vitals: cannot write ${path} (${(error as NodeJS.ErrnoException).code})`);
  }
}
