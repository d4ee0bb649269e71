import { createHmac, hash, hkdfSync } from 'node:crypto';
import type { Digest, Sealed, SessionId } from '../model/events.js';
import { MAX_ID_LENGTH } from './allowlist.js';

export interface Hasher {
  sessionId(raw: string): SessionId;
  digest(text: string): Digest;
  /** Only on a relay. */
  seal?(raw: string): Sealed;
}

const SESSION_ID_DIGITS = 32;
/** 72 bits are enough: a session keeps dozens of digests, and compares them only with each other. */
const DIGEST_CHARACTERS = 12;
/** The active sessions of a large gateway, in about 3 MiB. A miss costs only one more HMAC. */
const MAX_REMEMBERED_IDS = 16_384;

export function createHasher(key: Uint8Array): Hasher {
  // SHA-256 of a secret and the text costs a third of an HMAC. Truncating it rules out length extension.
  const secret = Buffer.from(hkdfSync('sha256', key, '', 'claude-vitals digest', 24)).toString('base64');
  const ids = new Map<string, SessionId>();
  return {
    sessionId(raw) {
      let id = ids.get(raw);
      if (id === undefined) {
        id = createHmac('sha256', key)
          .update(raw)
          .digest()
          .toString('hex', 0, SESSION_ID_DIGITS / 2);
        if (ids.size >= MAX_REMEMBERED_IDS) ids.clear();
        if (raw.length <= MAX_ID_LENGTH) ids.set(raw, id);
      }
      return id;
    },
    digest: (text) => hash('sha256', secret + text, 'base64url').slice(0, DIGEST_CHARACTERS),
  };
}
