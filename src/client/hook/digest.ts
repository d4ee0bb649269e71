import { createHmac, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { clientDir, createKey } from '../../config/data-dir.js';
import { tryOr } from '../../model/json.js';

const KEY_BYTES = 32;
/** Hex digits. Enough to tell one session's tool calls apart. */
const DIGEST_LENGTH = 32;

function storedKey(): Buffer | undefined {
  const file = join(clientDir(), 'digest.key');
  if (!existsSync(file)) {
    mkdirSync(clientDir(), { recursive: true, mode: 0o700 });
    createKey(file);
  }
  const key = readFileSync(file);
  return key.length >= KEY_BYTES ? key : undefined;
}

/** The key never leaves this machine, so the sidecar cannot test a guess at a tool's input against its digest. */
export function createDigest(): (text: string) => string {
  // A read-only home must not lose the event. With a random key, the input just equals no other.
  const key = tryOr(storedKey) ?? randomBytes(KEY_BYTES);
  return (text) => createHmac('sha256', key).update(text).digest('hex').slice(0, DIGEST_LENGTH);
}
