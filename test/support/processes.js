// Stands in for Claude Code's list of processes, with a real process behind each entry.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { join } from 'node:path';
import { writeJson } from './laptop.js';

export function listProcess(t, claudeDir, fields) {
  const child = spawn('sleep', ['600']);
  t.after(() => child.kill());
  const entry = { pid: child.pid, sessionId: randomUUID(), cwd: '/a', startedAt: Date.now(), ...fields };
  const path = join(claudeDir, 'sessions', `${child.pid}.json`);
  writeJson(path, entry);
  return { ...entry, path, kill: () => child.kill('SIGKILL') && once(child, 'exit') };
}
