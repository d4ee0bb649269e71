// A tool's input and output leave the process only as digests. The key never leaves, so nobody can test a guess.

const KEY = crypto.randomUUID();
const DIGEST_BYTES = 12;

const pending = new Set<Promise<unknown>>();

/** The digest is made in the background, so that no call waits for it. Truncating it rules out length extension. */
export function digestLater(text: string, take: (digest: string) => void): void {
  const hashing = crypto.subtle.digest('SHA-256', new TextEncoder().encode(KEY + text)).then((sum) => {
    const bytes = new Uint8Array(sum, 0, DIGEST_BYTES);
    take(Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join(''));
  });
  pending.add(hashing);
  hashing.catch(() => {}).finally(() => pending.delete(hashing));
}

export const digestsDone = () => Promise.allSettled(pending);
