import { createClient } from '../client/api.js';
import { hasFailed } from '../client/checks/check.js';
import { describeWithOutput } from '../client/checks/describe.js';
import { withoutSecrets } from '../client/checks/environment.js';
import { catchInterruptions } from '../client/checks/interruption.js';
import { addCheckOptions, type CheckOptions, loadChecks } from '../client/checks/load-checks.js';
import { createReporter, declarationOf, runChecks } from '../client/checks/reporter.js';
import { verifyAsHook } from '../client/checks/stop-hook.js';
import { EXIT_CODES, exitCodeOfInterruption } from '../client/run/exit-codes.js';
import { UserError } from '../model/errors.js';
import type { SessionDetailView } from '../model/view.js';
import { connectionOf, createCommand, urlOption } from './command.js';

interface Options extends CheckOptions {
  sessionId?: string;
  url?: string;
}

function parse(args: string[]): Options {
  const options = addCheckOptions(createCommand('verify', 'Run checks in this directory and report their results.'))
    .option('--base <commit>', 'the starting commit, which a git check needs')
    .option('--session-id <id>', "Claude Code's id for the session; without it, nothing is reported")
    .option('--hook', 'be a Stop hook: read the session from standard input, and never block the agent')
    .addOption(urlOption())
    .parse(args, { from: 'user' })
    .opts<Options>();
  if (!options.check && !options.checks)
    throw new UserError("name the checks with --checks FILE or --check 'NAME=COMMAND'");
  if (options.sessionId === '') throw new UserError('--session-id is empty');
  return options;
}

/** The exit code speaks of the checks alone, which is easily taken for more. */
function warningAbout(session: SessionDetailView | undefined): string | undefined {
  // An earlier `verify` registers a session, though no process has spoken.
  if (!session || session.obligations?.some(({ kind }) => kind === 'start')) {
    return "the sidecar has never seen this session. Is --session-id Claude Code's own id, and was it connected?";
  }
  if (session.state !== 'failed') return undefined;
  return `the session has failed (${session.reason}). verify judges the checks alone: claude-vitals gate fails the job for this.`;
}

async function asStep(args: string[]): Promise<number> {
  const options = parse(args);
  const workspace = { dir: process.cwd(), env: withoutSecrets(process.env) };
  const checks = await loadChecks(options, workspace);
  const reporter = options.sessionId
    ? createReporter(createClient(connectionOf(options)), [options.sessionId])
    : undefined;
  const cancel = catchInterruptions();

  const [before] = (await reporter?.sessions([])) ?? [];
  await reporter?.declare(declarationOf(checks));
  const results = await runChecks(checks, workspace, cancel, reporter);
  console.log(results.flatMap(describeWithOutput).join('\n'));
  const fault = reporter ? reporter.fault() : 'no --session-id was given';
  if (fault) console.error(`claude-vitals: the results were not reported: ${fault}`);
  const warning = !fault && warningAbout(before?.view);
  if (warning) console.error(`claude-vitals: ${warning}`);

  if (cancel.aborted) return exitCodeOfInterruption(cancel.reason);
  if (results.some(hasFailed)) return EXIT_CODES.outcome_missing;
  return reporter?.fault() ? EXIT_CODES.no_verdict : 0;
}

async function asHook(args: string[]): Promise<string[]> {
  const options = parse(args);
  // The hook starts wherever the agent last changed directory to.
  const workspace = { dir: process.env.CLAUDE_PROJECT_DIR || process.cwd(), env: withoutSecrets(process.env) };
  return verifyAsHook(options, workspace, createClient(connectionOf(options)), catchInterruptions());
}

export async function main(args: string[]): Promise<void> {
  if (!args.includes('--hook')) {
    process.exitCode = await asStep(args);
    return;
  }
  // Even a usage error exits 0 here, since its usual status of 2 would make the agent go on working.
  const messages = await asHook(args).catch((error: Error) => [error.message]);
  // Claude Code shows a systemMessage to the person, and not to the model.
  if (messages.length > 0) console.log(JSON.stringify({ systemMessage: `claude-vitals: ${messages.join('\n')}` }));
}
