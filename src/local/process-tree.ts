import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { statOf } from './proc.js';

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
