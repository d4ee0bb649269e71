// Reads the last reports of processes that ended while no sidecar answered.

import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { repeat } from '../client/waiting.js';
import { parseOr } from '../model/json.js';

/** A report is also spooled when we are only too slow, so the folder is read again and again. */
const LOOK_EVERY_MS = 5000;

/** `take` resolves to whether the file can go. It gets undefined for a file that is no JSON. */
type Take = (json: unknown) => Promise<boolean>;

export async function readSpool(dir: string, take: Take): Promise<void> {
  const names = await readdir(dir).catch(() => []);
  for (const name of names.filter((each) => each.endsWith('.json')).sort()) {
    const file = join(dir, name);
    const json = parseOr(await readFile(file, 'utf8'));
    // The plugin may still be writing a new file.
    const isNew = Date.now() - Number.parseInt(name, 10) < LOOK_EVERY_MS;
    if (json === undefined && isNew) continue;
    if (await take(json)) await rm(file, { force: true });
  }
}

export function watchSpool(dir: string, take: Take, onError: (error: unknown) => void): () => Promise<void> {
  return repeat(() => readSpool(dir, take).catch(onError), LOOK_EVERY_MS);
}
