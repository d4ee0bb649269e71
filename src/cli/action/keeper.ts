// The keeper outlives the connect step. While the agent works, only the keeper holds the checks and the tokens.

import { once } from 'node:events';
import { existsSync, symlinkSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { exitCodeOfSignal } from '../../local/process-group.js';
import { UserError } from '../../model/errors.js';
import { withoutSecrets } from '../../run/checks/check.js';
import { finishRun } from '../../run/finish.js';
import { pluginDir } from '../../run/link.js';
import { watchRun } from '../../run/stop-on.js';
import { runCommand } from '../run-flags.js';
import { setUpRun } from '../run-setup.js';
import { type GateReply, type GateRequest, JOB_VARIABLE, logFile, type Started, socketIn } from './messages.js';

const EXIT_CODE_OF_STATUS: Record<string, number> = { failure: 1, cancelled: exitCodeOfSignal('SIGINT') };

const LOOK_EVERY_MS = 250;

const tell = (started: Started) => process.send?.(started);

async function keep(): Promise<void> {
  const run = await setUpRun(runCommand().parse(process.argv.slice(3), { from: 'user' }));
  const { plan, signals, scratchDir, sidecars, link, warnings } = run;
  const variables = { ...link.variables, [JOB_VARIABLE]: scratchDir };
  // A backend's credentials may have been given to the connect step alone.
  const earlier = (name: string) => (name.endsWith('_HEADERS') ? '' : (process.env[name] ?? ''));
  const restored = Object.fromEntries(Object.keys(variables).map((name) => [name, earlier(name)]));
  symlinkSync(process.execPath, join(scratchDir, 'node'));
  symlinkSync(fileURLToPath(new URL('main.js', import.meta.url)), join(scratchDir, 'main.js'));

  const server = createServer();
  await once(server.listen(socketIn(scratchDir)), 'listening');
  tell({ variables, plugin: pluginDir(scratchDir), warnings });

  // The agent is another step's process, so the budget can stop it only through its hooks.
  const gated = new AbortController();
  const watching = watchRun(run, gated.signal).then((cause) => {
    if (cause) link.denyTools();
    return cause;
  });

  const hangUp = new AbortController();
  const cancel = AbortSignal.any([signals, hangUp.signal]);
  // A job may end with no gate step. The runner then empties its folder for temporary files.
  const log = process.env.RUNNER_TEMP && logFile();
  const looking = setInterval(() => log && !existsSync(log) && hangUp.abort('SIGHUP'), LOOK_EVERY_MS);
  const [socket]: Socket[] = await once(server, 'connection', { signal: cancel }).catch(() => []);
  server.close();
  clearInterval(looking);
  socket?.on('error', () => {}).on('close', () => hangUp.abort('SIGINT'));
  const lines = socket ? await once(createInterface(socket), 'line', { signal: cancel }).catch(() => []) : [];
  const { env, jobStatus }: GateRequest = lines[0] ? JSON.parse(lines[0]) : { env: {}, jobStatus: 'cancelled' };
  if (jobStatus === 'cancelled') hangUp.abort('SIGINT');

  gated.abort();
  const stoppedOn = await watching;

  // The checks need what later steps have added, such as a toolchain on the PATH.
  const workspace = { dir: plan.workspace.dir, env: withoutSecrets({ ...env, ...restored }) };
  const stopReason = socket || signals.aborted ? undefined : 'no_gate';
  const agent = { agentExitCode: EXIT_CODE_OF_STATUS[jobStatus] ?? 0, stoppedOn, stopReason } as const;
  const result = await finishRun({ ...run, plan: { ...plan, workspace } }, agent, cancel).finally(sidecars.stop);
  const reply: GateReply = {
    plan: { options: plan.options, workspace, checks: [], context: plan.context, budgetUsd: plan.budgetUsd },
    result,
    restored,
  };
  socket?.end(JSON.stringify(reply));
}

export async function main(): Promise<void> {
  await keep().catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
    tell({ mistake: error.message });
  });
}
