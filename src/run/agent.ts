// The agent stays in our process group, so that it keeps the terminal and dies with a job that is killed as a group.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { exitCodeOfSignal, signalProcess } from '../local/process-group.js';
import { familyOf } from '../local/system.js';
import { codeOf } from '../model/errors.js';

/** Leaves most of Kubernetes' default 30 s for reporting the verdict. */
const STOP_GRACE_MS = 10_000;
/** GitHub kills a step 10 s after it has sent SIGINT. */
const SIGINT_GRACE_MS = 5000;
const POLL_MS = 100;
/** A shell's status for a command that was not found. */
const NOT_STARTED = 127;

export function startAgent([program = '', ...args]: string[], env: NodeJS.ProcessEnv) {
  const child = spawn(program, args, { env, stdio: 'inherit' });
  const isRunning = () => child.exitCode === null && child.signalCode === null;

  /** Passes the signal on. Resolves when the agent and all its descendants have exited, by force if needed. */
  async function stop(signal: NodeJS.Signals): Promise<void> {
    if (child.pid === undefined || !isRunning()) return;
    let family = familyOf([child.pid]);
    const giveUpAt = performance.now() + (signal === 'SIGINT' ? SIGINT_GRACE_MS : STOP_GRACE_MS);
    async function waitWhile(holds: () => boolean): Promise<void> {
      while (holds() && performance.now() < giveUpAt) {
        await sleep(POLL_MS);
        family = familyOf(family);
      }
    }

    child.kill(signal);
    await waitWhile(isRunning);
    // A wrapper script dies without passing the signal on.
    for (const id of family) signalProcess(id, 'SIGTERM');
    await waitWhile(() => family.length > 0);
    for (const id of family) signalProcess(id, 'SIGKILL');
  }

  const notStarted = (error: unknown) => `cannot start ${basename(program)} (${codeOf(error)})`;
  const exited = once(child, 'exit').then(
    ([code, signal]) => ({ exitCode: code ?? exitCodeOfSignal(signal), fault: undefined }),
    (error) => ({ exitCode: NOT_STARTED, fault: notStarted(error) }),
  );
  return { exited, stop };
}
