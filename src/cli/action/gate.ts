import { connect } from 'node:net';
import { json } from 'node:stream/consumers';
import { printable } from '../../client/printable.js';
import { UserError } from '../../model/errors.js';
import { hasFailed } from '../../run/checks/check.js';
import { describeBriefly } from '../../run/checks/describe.js';
import { EXIT_CODES } from '../../run/exit-codes.js';
import { forSummary, report } from '../../run/report.js';
import { annotate, type GateReply, type GateRequest, JOB_VARIABLE, publish, socketIn } from './messages.js';

const STATUSES = ['success', 'failure', 'cancelled', 'skipped'];

async function ask(request: GateRequest): Promise<GateReply | undefined> {
  const socket = connect(socketIn(process.env[JOB_VARIABLE] ?? ''));
  socket.write(`${JSON.stringify(request)}\n`);
  return (json(socket) as Promise<GateReply>).catch(() => undefined);
}

export async function main(): Promise<void> {
  const { env } = process;
  const jobStatus = env.JOB_STATUS ?? '';
  if (!STATUSES.includes(jobStatus)) throw new UserError(`job-status must be one of ${STATUSES.join(', ')}`);
  const reply = await ask({ env, jobStatus });
  if (!reply) {
    const advice = 'See claude-vitals.log in RUNNER_TEMP.';
    annotate('error', `no verdict: the process that the connect step left has gone. ${advice}`);
    publish('GITHUB_OUTPUT', { verdict: 'no_verdict', 'exit-code': EXIT_CODES.no_verdict });
    process.exitCode = EXIT_CODES.no_verdict;
    return;
  }

  const { run, state = 'no_verdict', reason = '', id = '', next_action = '' } = report(reply.plan, reply.result, env);
  if (run.exit_code !== 0) {
    annotate('error', `${state}${reason && ` (${reason})`}, exit ${run.exit_code}: ${run.why}. ${next_action}`);
  } else if (reason === 'no_checks') annotate('warning', run.why);
  for (const check of reply.result.results.filter(hasFailed))
    annotate('error', forSummary(describeBriefly(check), reply.result));
  for (const problem of run.problems) annotate('warning', printable(problem));

  publish('GITHUB_OUTPUT', {
    verdict: state,
    reason,
    'exit-code': run.exit_code,
    'cost-usd': run.cost_usd,
    'session-id': run.session_id ?? '',
    session: id,
  });
  publish('GITHUB_ENV', reply.restored);
  process.exitCode = run.exit_code;
}
