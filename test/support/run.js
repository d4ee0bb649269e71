import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { prepareClaude } from './claude.js';
import { CLI, tempDir } from './cli.js';
import { bash, prompt } from './model-stub.js';

export const MAKES_REPORT = ['--check', 'report=test -s report.md'];

/**
 * Starts `claude-vitals run` around the rig's Claude Code, which follows the plan `main` with `args` added.
 * The sidecar is embedded unless `env` locates one. `done` also gives `report`, the content of --json.
 */
export function startRun(
  claude,
  { flags = [], args = [], command = ['claude', '-p', prompt('main')], env, input } = {},
) {
  const file = join(tempDir(), 'report.json');
  const where = env?.VITALS_URL || env?.VITALS_HTTP_ADDR ? [] : ['--embedded'];
  const words = [CLI, 'run', ...where, '--json', file, ...flags, '--', ...command, ...args];
  const { child, done } = claude.start('node', words, { env, input });
  const withReport = (result) => ({
    ...result,
    report: existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined,
  });
  return { child, done: done.then(withReport) };
}

/** The exit code with the state and its reason, as in "0 complete verified". */
export const verdictOf = ({ code, report, stderr }) =>
  report ? `${code} ${report.state} ${report.reason}` : `${code} ${stderr}`;

const SDK_PROGRAM = fileURLToPath(new URL('sdk-program.js', import.meta.url));
/** The command for an Agent SDK program. sdk-program.js says what `script` holds. */
export const sdkProgram = (script) => ['node', SDK_PROGRAM, JSON.stringify(script)];

/** The plans that the tests of gating share. `loops` repeats one call for ever, and `spends` never repeats one. */
export const JOB_PLANS = {
  works: [bash('echo done > report.md')],
  talks: [],
  refused: [{ status: 401, error: 'authentication_error' }],
  hangs: [bash(`sh -c 'echo $$ > pid; exec sleep 100'`)],
  stumbles: [bash('ls'), bash('ls'), bash('ls'), ...[1, 2, 3, 4].map((n) => bash(`echo ${n} > report.md`))],
  loops: Array(500).fill({ ...bash('ls'), delayMs: 100 }),
  spends: Array.from({ length: 500 }, (_, n) => ({ ...bash(`echo ${n}`), delayMs: 100 })),
};

export const prepareJob = (t, more) =>
  prepareClaude(t, { plans: JOB_PLANS, allow: ['Bash'], env: { CLAUDE_CODE_MAX_RETRIES: '0' }, ...more });
