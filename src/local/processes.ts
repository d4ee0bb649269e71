// Claude Code's own list of local processes: the files that `claude agents --json` prints. Reading them starts no
// program. They also show the tmux pane, and a killed process leaves its file behind.

import { readdir, readFile, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf } from '../model/errors.js';
import { statOf } from './system.js';

export interface ClaudeProcess {
  pid: number;
  /** The raw id. */
  sessionId: string;
  directory: string;
  name?: string;
  /** As `SESSION:@WINDOW.%PANE`. */
  tmux?: string;
  /** When it began this session, and when it last wrote its file. */
  startedAt: number;
  updatedAt: number;
  atRest: boolean;
  /** False for a process of a container or another host that shares the folder. Absent if unknown. */
  isHere?: boolean;
  /** Linux's start time for the pid, which differs for a later process with the same pid. */
  procStart?: string;
}

/** The id goes into a command line, where it must not read as an option. */
export const RAW_ID = /^\w[\w-]*$/;

export function claudeDir({ CLAUDE_CONFIG_DIR, HOME }: NodeJS.ProcessEnv): string | undefined {
  return CLAUDE_CONFIG_DIR || (HOME ? join(HOME, '.claude') : undefined);
}

export const textIn = (value: unknown) => (typeof value === 'string' && value !== '' ? value : undefined);
const timeIn = (value: unknown) => (typeof value === 'number' ? value : undefined);

/** Claude Code may be writing the file, or removing it. */
export function fieldsIn(path: string): Promise<Record<string, unknown>> {
  return readFile(path, 'utf8')
    .then(JSON.parse)
    .then(Object, () => ({}));
}

let ownDomain: Promise<string> | undefined;

async function isOwnDomain(domain: string | undefined): Promise<boolean | undefined> {
  if (domain === undefined) return undefined;
  if (process.platform !== 'linux') return domain.startsWith('linux') ? false : undefined;
  ownDomain ??= Promise.all(
    [readFile('/etc/machine-id', 'utf8'), readlink('/proc/self/ns/pid')].map((part) => part.catch(() => '')),
  ).then((parts) => ['linux', ...parts.map((part) => part.trim())].join(':'));
  return domain === (await ownDomain);
}

export async function readProcess(path: string): Promise<ClaudeProcess | undefined> {
  const fields = await fieldsIn(path);
  const [pid, sessionId, directory] = [Number(fields.pid), textIn(fields.sessionId), textIn(fields.cwd)];
  const startedAt = timeIn(fields.sessionSince) ?? timeIn(fields.startedAt);
  if (!(Number.isInteger(pid) && pid > 0 && sessionId && RAW_ID.test(sessionId) && directory && startedAt)) return;
  return {
    pid,
    sessionId,
    directory,
    startedAt,
    name: textIn(fields.name),
    tmux: textIn(fields.tmux),
    updatedAt: timeIn(fields.updatedAt) ?? startedAt,
    atRest: fields.status === 'idle',
    isHere: await isOwnDomain(textIn(fields.pidDomain)),
    procStart: textIn(fields.procStart),
  };
}

async function processFiles(dir: string): Promise<string[]> {
  const names = await readdir(join(dir, 'sessions')).catch(() => []);
  return names.filter((name) => /^\d+\.json$/.test(name)).map((name) => join(dir, 'sessions', name));
}

/** Includes killed processes, until Claude Code removes their files. */
export async function listProcesses(dir: string): Promise<ClaudeProcess[]> {
  const listed: ClaudeProcess[] = [];
  for (const file of await processFiles(dir)) {
    const one = await readProcess(file);
    if (one) listed.push(one);
  }
  return listed;
}

/** False only with proof that the process has gone. */
export function mayBeAlive({ pid, isHere, procStart }: ClaudeProcess): boolean {
  if (isHere === false) return true;
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (codeOf(error) === 'ESRCH') return false;
  }
  const { exists, isAlive, startTime } = statOf(String(pid));
  return !exists || (isAlive && (!isHere || !procStart || startTime === procStart));
}
