// A tool's input and output leave the process only as digests. The key never leaves, so nobody can test a guess.

import { beforeReport } from './pending.js';

const KEY = crypto.randomUUID();
const DIGEST_BYTES = 12;

/** The digest is made in the background, so that no call waits for it. Truncating it rules out length extension. */
export function digestLater(text: string, take: (digest: string) => void): void {
  const hashing = crypto.subtle.digest('SHA-256', new TextEncoder().encode(KEY + text)).then((sum) => {
    const bytes = new Uint8Array(sum, 0, DIGEST_BYTES);
    take(Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join(''));
  });
  beforeReport(hashing);
}
