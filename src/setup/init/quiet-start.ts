// Starts Claude Code and gives it no prompt. So it calls no model and runs no tool. It still loads its plugins, and
// sends its start and end hooks and its first log events.

import { randomBytes } from 'node:crypto';
import { abortAfter } from '../../client/waiting.js';
import { runInGroup } from '../../local/process-group.js';
import { CANARY_UUID_PREFIX } from '../../model/events.js';

/** The user's own start hooks may be slow. */
const LIMIT_MS = 60_000;

export interface QuietStart {
  /** The words that start Claude Code. */
  launcher?: string[];
  args: string[];
  env: NodeJS.ProcessEnv;
}

/** `id` is the raw session id. The sidecar keeps this session out of every list, gauge and history. */
export async function startQuietly({ launcher = ['claude'], args, env }: QuietStart) {
  const id = CANARY_UUID_PREFIX + randomBytes(6).toString('hex');
  const [program = '', ...words] = launcher;
  words.push('-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose');
  words.push('--session-id', id, '--no-session-persistence', ...args);

  let errors = '';
  const onOutput = (text: string, stream: string) => {
    if (stream === 'stderr') errors = (errors + text).slice(-1000);
  };
  const options = { dir: process.cwd(), env, signal: abortAfter(LIMIT_MS, 'timeout'), onOutput };
  const fault = await runInGroup(program, words, options).then(
    (code) => (code === 0 ? undefined : `Claude Code exited with ${code} ${errors.trim().split('\n').at(-1)}`.trim()),
    ({ code }: NodeJS.ErrnoException) => `claude could not be started (${code})`,
  );
  return { id, fault };
}
