// Claude Code hides its telemetry variables from the programs that it starts, so a second `claude` can spend unseen.

import { type FSWatcher, watch } from 'node:fs';
import { join } from 'node:path';
import { claudeDir, processFiles, readProcess } from '../local/processes.js';
import { familyOf, readProc } from '../local/system.js';
import { MAX_JOB_SESSIONS } from '../model/jobs.js';

/** No model answers sooner. The folder is polled as well as watched, because a host can run out of file watches. */
const LOOK_EVERY_MS = 50;

/**
 * Watches Claude Code's process list for this job's processes: our descendants, and any with `mark` in its environment.
 * The returned function stops watching, and returns their raw session ids.
 */
export function watchStartedSessions(env: NodeJS.ProcessEnv, mark: string): () => string[] {
  const dir = claudeDir(env);
  const started = new Set<string>();
  let known = new Set<string>();

  async function look(folder: string): Promise<void> {
    const files = await processFiles(folder);
    known = new Set(files.filter((file) => known.has(file)));
    for (const file of files.filter((each) => !known.has(each))) {
      const listed = await readProcess(file);
      if (!listed) continue;
      known.add(file);
      const isOurs =
        readProc(String(listed.pid), 'environ').includes(mark) || familyOf([process.pid]).includes(listed.pid);
      if (isOurs && started.size <= MAX_JOB_SESSIONS) started.add(listed.sessionId);
    }
  }

  let watcher: FSWatcher | undefined;
  function poll(folder: string): void {
    void look(folder);
    try {
      watcher ??= watch(join(folder, 'sessions'), { persistent: false }, () => look(folder)).on('error', () => {});
    } catch {
      // Claude Code has not made the folder yet, or the host refuses.
    }
  }

  const timer = dir ? setInterval(poll, LOOK_EVERY_MS, dir).unref() : undefined;
  return () => {
    clearInterval(timer);
    watcher?.close();
    return [...started];
  };
}
