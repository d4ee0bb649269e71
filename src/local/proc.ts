import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { tryOr } from '../model/json.js';

/** Empty when the process has gone, and on a system with no /proc. */
export function readProc(id: string, file: string): string {
  return tryOr(() => readFileSync(`/proc/${id}/${file}`, 'utf8')) ?? '';
}

export function statOf(id: string) {
  const stat = readProc(id, 'stat');
  // The program's name comes first, in brackets, and may hold anything. The fields are those of proc_pid_stat(5).
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state, parent = '', group, session, terminal] = fields;
  const exists = stat !== '';
  const isAlive = exists && state !== 'Z';
  return { exists, isAlive, isAsleep: state === 'S', parent, group, session, terminal, startTime: fields[19] };
}

/** Empty if the program is missing or fails. */
export async function outputOf(program: string, args: string[], options: { timeout: number; env?: NodeJS.ProcessEnv }) {
  return (await promisify(execFile)(program, args, options).catch(() => undefined))?.stdout ?? '';
}
