import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryOr } from '../model/json.js';

/** A daemon that has left the group may hold the pipes open for ever. */
const DRAIN_MS = 1000;

interface GroupOptions {
  dir: string;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  onOutput(text: string, stream: 'stdout' | 'stderr'): void;
}

/** Sends a signal to a process, or to a group by its negated id. Returns false if that fails. */
export function signalProcess(id: number, signal: NodeJS.Signals | 0): boolean {
  return tryOr(() => process.kill(id, signal)) ?? false;
}

/** Runs a program in a process group of its own, and kills that group when the program exits or `signal` aborts. */
export async function runInGroup(program: string, args: string[], { dir, env, signal, onOutput }: GroupOptions) {
  signal.throwIfAborted();
  const child = spawn(program, args, { cwd: dir, env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = new Promise((resolve) => child.on('close', resolve));
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text: string) => onOutput(text, stream));
  }
  const killGroup = () => child.pid && signalProcess(-child.pid, 'SIGKILL');
  signal.addEventListener('abort', killGroup);
  try {
    const [code, ending] = (await once(child, 'exit')) as [number, null] | [null, NodeJS.Signals];
    killGroup();
    await Promise.race([closed, sleep(DRAIN_MS, undefined, { ref: false })]);
    return code ?? exitCodeOfSignal(ending);
  } finally {
    signal.removeEventListener('abort', killGroup);
    child.stdout.destroy();
    child.stderr.destroy();
  }
}

export const exitCodeOfSignal = (signal: NodeJS.Signals) => 128 + constants.signals[signal];
