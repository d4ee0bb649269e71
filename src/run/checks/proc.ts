import { readFileSync } from 'node:fs';

/** Empty when the process has gone, and on a system with no /proc. */
export function readProc(id: string, file: string): string {
  try {
    return readFileSync(`/proc/${id}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

export function statOf(id: string) {
  const stat = readProc(id, 'stat');
  // The program's name comes first, in brackets, and may itself hold anything.
  const [state, parent = '', group, session, terminal] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return { isAlive: stat !== '' && state !== 'Z', isAsleep: state === 'S', parent, group, session, terminal };
}
