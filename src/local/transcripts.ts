// After a process has exited, only its transcript has its session id and directory.
import { open, readdir, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fieldsIn, RAW_ID, textIn } from './processes.js';

/** More sessions than a person ends in a day. Older ones get no name. */
const MAX_TRANSCRIPTS = 200;
/** The directory comes with the first prompt, which may hold a pasted image. */
const HEAD_BYTES = 8 * 1024 * 1024;

export interface Transcript {
  sessionId: string;
  path: string;
}

/** Newest first. */
export async function transcriptsSince(dir: string, since: number): Promise<Transcript[]> {
  const filesIn = async (folder: string) => (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
  const found: (Transcript & { at: number })[] = [];
  for (const project of await filesIn(join(dir, 'projects'))) {
    const paths = (await filesIn(project)).filter((path) => path.endsWith('.jsonl'));
    await Promise.all(
      paths.map(async (path) => {
        const sessionId = basename(path, '.jsonl');
        const at = (await stat(path).catch(() => undefined))?.mtimeMs;
        if (at !== undefined && at >= since && RAW_ID.test(sessionId)) found.push({ sessionId, path, at });
      }),
    );
  }
  return found.sort((a, b) => b.at - a.at).slice(0, MAX_TRANSCRIPTS);
}

async function directoryIn(path: string): Promise<string | undefined> {
  const file = await open(path);
  try {
    for await (const line of file.readLines({ end: HEAD_BYTES })) {
      const directory = line.includes('"cwd"') && textIn(JSON.parse(line).cwd);
      if (directory) return directory;
    }
    return undefined;
  } finally {
    await file.close();
  }
}

/** Nothing else is taken from a transcript. */
export async function readTranscript({ path }: Transcript): Promise<{ directory?: string; name?: string }> {
  const { customTitle } = await fieldsIn(join(path.slice(0, -'.jsonl'.length), 'custom-title.json'));
  return { directory: await directoryIn(path).catch(() => undefined), name: textIn(customTitle) };
}
