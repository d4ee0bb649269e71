import { existsSync } from 'node:fs';
import { mkdtemp, readFile, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { exitCodeOfSignal, runInGroup } from '../../local/process-group.js';
import { UserError } from '../../model/errors.js';
import type { Check, Checker, CheckOf, Workspace } from './check.js';
import { fingerprintOf } from './files.js';

/** Enough for a test runner's closing summary. */
const OUTPUT_TAIL_CHARACTERS = 4000;

/** The file from which each of these programs reads what to run. */
const SCRIPT_FILES = new Map(['npm', 'pnpm', 'yarn', 'bun'].map((name) => [name, 'package.json']));
SCRIPT_FILES.set('make', 'Makefile');

export function findBash({ PATH = '' }: NodeJS.ProcessEnv): string {
  const bash = ['/bin', ...PATH.split(delimiter)].map((dir) => join(dir, 'bash')).find(existsSync);
  if (bash) return bash;
  throw new UserError('a command check needs bash, which can tell when any part of a pipe fails. Install it');
}

export async function withCommandBaseline(check: CheckOf<'command'>, { dir }: Workspace): Promise<Check> {
  const { wordsOf } = await import('./strict-script.js');
  const named: [string, string][] = [];
  for (const path of new Set(wordsOf(check.command).map((word) => SCRIPT_FILES.get(word) ?? word))) {
    const file = resolve(dir, path);
    if ((await stat(file).catch(() => undefined))?.isFile()) named.push([path, await fingerprintOf(file)]);
  }
  return { ...check, named };
}

export const checkCommand: Checker<'command'> = async (check, workspace, signal) => {
  const { strictScript } = await import('./strict-script.js');
  const rewritten: string[] = [];
  for (const [path, before] of check.named ?? []) {
    if ((await fingerprintOf(resolve(workspace.dir, path), signal)) !== before) rewritten.push(path);
  }

  let output = '';
  const onOutput = (text: string) => {
    output = (output + text).slice(-OUTPUT_TAIL_CHARACTERS);
  };
  const scratch = await mkdtemp(join(tmpdir(), 'claude-vitals-check-'));
  try {
    const failures = join(scratch, 'failures');
    const args = ['--norc', '-c', strictScript(check.command, failures)];
    const own = await runInGroup(findBash(workspace.env), args, { ...workspace, signal, onOutput });
    const exitCode = own || Number.parseInt(await readFile(failures, 'utf8').catch(() => '0'), 10);
    return exitCode === 0 ? { exitCode, rewritten } : { exitCode, cause: causeOf(exitCode, own), output, rewritten };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
};

function causeOf(exitCode: number, scriptsOwn: number): string {
  if (exitCode === exitCodeOfSignal('SIGPIPE')) {
    return `exited with ${exitCode}: a pipe's reader, such as head or grep -q, left early. Have it read to the end`;
  }
  return `${scriptsOwn === 0 ? 'a command in a substitution or in the background ' : ''}exited with ${exitCode}`;
}
