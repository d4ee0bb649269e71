// Claude Code keeps its telemetry variables from the programs that it starts, so a second `claude` can spend unheard.

import { claudeDir, processFiles, readProcess } from '../../local/processes.js';
import { readProc } from '../checks/proc.js';
import { familyOf } from './process-tree.js';
import { MAX_SESSIONS } from './tap.js';

/** Reading a folder's names is cheap, and a session can be over in a fraction of a second. */
const LOOK_EVERY_MS = 50;

/**
 * Watches Claude Code's own list of processes for those of this job: our descendants, and any with `mark` in its
 * environment. The returned function stops that, and gives their raw session ids.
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
      if (isOurs && started.size <= MAX_SESSIONS) started.add(listed.sessionId);
    }
  }

  const timer = dir ? setInterval(look, LOOK_EVERY_MS, dir).unref() : undefined;
  return () => {
    clearInterval(timer);
    return [...started];
  };
}
