import { execFile, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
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

type ProcessRow = [id: number, parent: number];

/** Each live process's parent, by its id. Slim Linux images have no `ps`, and macOS has no /proc. */
function liveProcesses(): Map<number, number> {
  return new Map(process.platform === 'linux' ? rowsOfProc() : rowsOfPs());
}

function rowsOfProc(): ProcessRow[] {
  const ids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return ids.flatMap((id): ProcessRow[] => {
    const { isAlive, parent } = statOf(id);
    return isAlive ? [[Number(id), Number(parent)]] : [];
  });
}

function rowsOfPs(): ProcessRow[] {
  const { stdout } = spawnSync('ps', ['-A', '-o', 'pid=', '-o', 'state=', '-o', 'ppid='], { encoding: 'utf8' });
  const rows = (stdout ?? '').split('\n').map((line) => line.trim().split(/\s+/));
  return rows.flatMap(([id, state, parent]): ProcessRow[] =>
    state?.startsWith('Z') ? [] : [[Number(id), Number(parent)]],
  );
}

/** The living processes among `roots`, and all their descendants. */
export function familyOf(roots: number[]): number[] {
  const parents = liveProcesses();
  const family = new Set(roots.filter((id) => parents.has(id)));
  for (const member of family) for (const [id, parent] of parents) if (parent === member) family.add(id);
  return [...family];
}
