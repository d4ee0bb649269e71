import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { lstat, readlink } from 'node:fs/promises';
import { dirname } from 'node:path';

export async function sha256Of(path: string, signal?: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path, { signal })) hash.update(chunk);
  return hash.digest('hex');
}

/** Changes when the file changes. Empty for a missing file. */
export async function fingerprintOf(path: string, signal?: AbortSignal): Promise<string> {
  const stats = await lstat(path).catch(() => undefined);
  if (!stats) return '';
  if (stats.isSymbolicLink()) return `link ${await readlink(path)}`;
  return stats.isFile() ? `${stats.mode} ${await sha256Of(path, signal)}` : `other ${stats.mtimeMs}`;
}

/** For a deleted file, the time of the nearest folder above it. */
export async function modifiedAt(path: string): Promise<number> {
  const stats = await lstat(path).catch(() => undefined);
  return stats ? stats.mtimeMs : modifiedAt(dirname(path));
}
