// Claude Code hides its telemetry variables from the programs that it starts, so a second `claude` can spend unseen.

import { mkdirSync, readdirSync, watch } from 'node:fs';
import { join } from 'node:path';
import { claudeDir, readProcess } from '../local/processes.js';
import { familyOf, readProc, statOf } from '../local/system.js';
import { tryOr } from '../model/json.js';

/** The folder is polled as well as watched, because a host can run out of file watches. */
const LOOK_EVERY_MS = 50;
/** Other jobs' processes count too. Past it, the job's cost is incomplete. */
const MAX_PROCESSES = 10_000;

interface NoticedProcess {
  pid: number;
  /** Tells it from a later process with the same pid. */
  startTime?: string;
  /** Absent if it had gone before we could tell. */
  isOurs?: boolean;
  hadSession?: boolean;
  /** The raw id. Absent if its file had gone before we could read it. */
  sessionId?: string;
}

/** Stops watching. Returns how many of the job's sessions are not among the raw ids that were `heard`. */
type CountUnheard = (heard: string[]) => Promise<number>;

/** Watches Claude Code's process list for this job's processes: our descendants, and any with `mark` in its environment. */
export function watchStartedSessions(env: NodeJS.ProcessEnv, mark: string): CountUnheard {
  const dir = claudeDir(env);
  if (!dir) return async () => 0;
  const folder = join(dir, 'sessions');
  const fileNames = () => tryOr(() => readdirSync(folder)) ?? [];
  // A killed process leaves its files. Their later removal must not read as a process that came and went.
  const noticed: NoticedProcess[] = fileNames().map((name) => ({ ...processOf(name), isOurs: false }));
  let hasOverflowed = false;
  let reads = Promise.resolve();

  function notice(name: string): void {
    const { pid, startTime } = processOf(name);
    if (!pid) return;
    let one = noticed.findLast((each) => each.pid === pid && (!startTime || each.startTime === startTime));
    if (!one) {
      hasOverflowed ||= noticed.length >= MAX_PROCESSES;
      if (hasOverflowed) return;
      one = { pid, startTime, isOurs: isOfJob(pid, mark) };
      noticed.push(one);
    }
    if (name !== `${pid}.json` || one.isOurs === false || one.sessionId) return;
    reads = reads.then(() => readSession(one, join(folder, name)));
  }

  // A quick process is listed for only a few milliseconds. The watch still tells of its file after that has gone.
  const watcher = tryOr(() => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return watch(folder, { persistent: false }, (_, name) => notice(name ?? '')).on('error', () => {});
  });
  const timer = setInterval(() => fileNames().forEach(notice), LOOK_EVERY_MS).unref();
  return async (heard) => {
    clearInterval(timer);
    watcher?.close();
    await reads;
    return countUnheard(noticed, heard) + Number(hasOverflowed);
  };
}

/** Each of a process's files is named for its pid. Some come before the one that lists its session. */
function processOf(fileName: string): NoticedProcess {
  const pid = Number.parseInt(fileName, 10);
  return { pid, startTime: statOf(String(pid)).startTime };
}

function isOfJob(pid: number, mark: string): boolean | undefined {
  if (readProc(String(pid), 'environ').includes(mark) || familyOf([process.pid]).includes(pid)) return true;
  const isStillAlive = familyOf([pid]).length > 0;
  return isStillAlive ? false : undefined;
}

async function readSession(one: NoticedProcess, file: string): Promise<void> {
  const listed = await readProcess(file);
  if (listed?.isHere === false) one.isOurs = false;
  const isOfEarlierProcess = listed?.procStart && one.startTime && listed.procStart !== one.startTime;
  if (isOfEarlierProcess) return;
  one.hadSession = true;
  one.sessionId ??= listed?.sessionId;
}

function countUnheard(noticed: NoticedProcess[], heard: string[]): number {
  const suspects = noticed.filter(({ isOurs, hadSession }) => hadSession && isOurs !== false);
  const named = new Set(suspects.flatMap(({ sessionId }) => sessionId ?? []));
  const silent = [...named].filter((id) => !heard.includes(id));
  // A session that we heard, and never saw listed, accounts for one process whose file we could not read.
  const unread = suspects.filter(({ sessionId }) => !sessionId);
  const unlisted = heard.filter((id) => !named.has(id));
  return silent.length + Math.max(0, unread.length - unlisted.length);
}
