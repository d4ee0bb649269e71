import { UserError } from '../model/errors.js';
import { hasFailed, withoutSecrets } from '../run/checks/check.js';
import { describeWithOutput } from '../run/checks/describe.js';
import { catchInterruptions } from '../run/checks/interruption.js';
import { type CheckOptions, loadChecks } from '../run/checks/load-checks.js';
import { createReporter, declarationOf, runChecks, workspaceOf } from '../run/checks/reporter.js';
import { verifyAsHook } from '../run/checks/stop-hook.js';
import { EXIT_CODES, exitCodeOfInterruption } from '../run/exit-codes.js';
import { clientFor, createCommand, urlOption } from './command.js';
import { addCheckOptions } from './run-flags.js';

interface VerifyOptions extends CheckOptions {
  sessionId?: string;
  url?: string;
}

function parse(args: string[]): VerifyOptions {
  const options = addCheckOptions(createCommand('verify', 'Run checks in this directory and report their results.'))
    .option('--base <commit>', 'the starting commit, which a git check needs')
    .option('--session-id <id>', "Claude Code's id for the session; without it, nothing is reported")
    .option('--hook', 'be a Stop hook: read the session from standard input, and never block the agent')
    .addOption(urlOption())
    .parse(args, { from: 'user' })
    .opts<VerifyOptions>();
  if (!options.check && !options.checks)
    throw new UserError("name the checks with --checks FILE or --check 'NAME=COMMAND'");
  if (options.sessionId === '') throw new UserError('--session-id is empty');
  return options;
}

async function asStep(args: string[]): Promise<number> {
  const options = parse(args);
  const workspace = { dir: process.cwd(), env: withoutSecrets(process.env) };
  const checks = await loadChecks(options, workspace);
  const reporter = options.sessionId ? createReporter(clientFor(options), [options.sessionId]) : undefined;
  const cancel = catchInterruptions();

  // Send nothing about an unknown id, because that would create the session.
  const sessions = (await reporter?.awaitSessions(cancel)) ?? [];
  await reporter?.declare(declarationOf(checks));
  const results = await runChecks(checks, workspaceOf(workspace, sessions), cancel, reporter);
  const [after] = (await reporter?.sessions()) ?? [];
  const unfinished = after?.view.state === 'failed' || after?.view.state === 'stalled' ? after.view : undefined;
  console.log(results.flatMap(describeWithOutput).join('\n'));
  const fault = reporter ? reporter.fault() : 'no --session-id was given';
  if (fault) console.error(`claude-vitals: the results were not reported: ${fault}`);
  if (unfinished) console.error(`claude-vitals: the session is ${unfinished.state} (${unfinished.reason})`);

  if (cancel.aborted) return exitCodeOfInterruption(cancel.reason);
  if (results.some(hasFailed)) return EXIT_CODES.outcome_missing;
  if (reporter?.fault()) return EXIT_CODES.no_verdict;
  return unfinished ? EXIT_CODES[unfinished.state] : 0;
}

async function asHook(args: string[]): Promise<string[]> {
  const options = parse(args);
  // The hook starts in the agent's current directory, which may not be the project's.
  const workspace = { dir: process.env.CLAUDE_PROJECT_DIR || process.cwd(), env: withoutSecrets(process.env) };
  return verifyAsHook(options, workspace, clientFor(options), catchInterruptions());
}

export async function main(args: string[]): Promise<void> {
  if (!args.includes('--hook')) {
    process.exitCode = await asStep(args);
    return;
  }
  // Even a usage error exits 0 here, because the usual status 2 would make the agent go on working.
  const messages = await asHook(args).catch((error: Error) => [error.message]);
  // Claude Code shows a systemMessage to the person, and not to the model.
  if (messages.length > 0) console.log(JSON.stringify({ systemMessage: `claude-vitals: ${messages.join('\n')}` }));
}
