import { fork } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readFileSync } from 'node:fs';
import { UserError } from '../../model/errors.js';
import { annotate, JOB_VARIABLE, logFile, publish, type Started } from './messages.js';

/** Each input becomes the `run` flag of the same name. */
function flagsOf({
  check = '',
  context = '',
  'require-checks': required = '',
  redirect = '',
  ...inputs
}: Record<string, string>): string[] {
  const switches = Object.entries({ 'require-checks': required, redirect });
  for (const [name, value] of switches)
    if (!/^(true|false)?$/i.test(value)) throw new UserError(`${name} must be true or false`);
  const repeated = Object.entries({ check, context }).flatMap(([name, lines]) =>
    lines.split(/\r?\n/).map((line) => [name, line]),
  );
  const given = [...Object.entries(inputs), ...repeated].filter(
    ([name, value]) => value?.trim() && name !== 'working-directory',
  );
  return [
    '--program',
    // A sidecar that happens to run on a self-hosted runner does not belong to this job.
    ...(inputs.url || process.env.VITALS_URL ? [] : ['--embedded']),
    ...switches.flatMap(([name, value]) => (value.toLowerCase() === 'true' ? `--${name}` : [])),
    ...given.map(([name, value]) => `--${name}=${value?.trim()}`),
  ];
}

export async function main(): Promise<void> {
  if (process.env[JOB_VARIABLE]) throw new UserError('this job is connected already: a gate action must come first');
  const flags = flagsOf(JSON.parse(process.env.INPUTS ?? '{}'));
  // The runner waits for a step's output to close, so the keeper must not hold it.

  const log = openSync(logFile(), 'a');
  const keeper = fork(new URL('main.js', import.meta.url), ['keeper', ...flags], {
    detached: true,
    // The runner kills each process that has this variable as the job ends, before it could report a missing gate step.
    env: { ...process.env, RUNNER_TRACKING_ID: undefined },
    stdio: ['ignore', log, log, 'ipc'],
  });
  const [started]: Started[] = await Promise.race([once(keeper, 'message'), once(keeper, 'disconnect')]);
  if (keeper.connected) keeper.disconnect();
  keeper.unref();
  if (!started) throw new Error(`the keeper did not start:\n${readFileSync(logFile(), 'utf8')}`);
  if ('mistake' in started) throw new UserError(started.mistake);

  for (const warning of started.warnings) annotate('warning', warning);
  publish('GITHUB_ENV', started.variables);
  publish('GITHUB_OUTPUT', { plugin: started.plugin });
}
