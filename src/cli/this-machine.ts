// Connects this machine's Claude Code processes to a sidecar: their deaths to its engine, and their names to its page.
import type { Settings } from '../config/schema.js';
import { isGateway } from '../config/settings.js';
import type { Engine } from '../engine/engine.js';
import { type TellDeath, watchLiveness } from '../local/liveness.js';
import { findNames } from '../local/names.js';
import { claudeDir } from '../local/processes.js';
import type { Logger } from '../model/logger.js';
import type { Hasher } from '../normalize/hasher.js';

interface Parts {
  settings: Settings;
  env: NodeJS.ProcessEnv;
  engine: Engine;
  hasher: Hasher;
  log: Logger;
}

export function startThisMachine({ settings, env, engine, hasher, log }: Parts) {
  const dir = claudeDir(env);
  if (!dir || isGateway(settings)) return { async stop() {}, findNames: undefined };
  const tell: TellDeath = (rawId, event) =>
    engine.ingest({ events: new Map([[hasher.sessionId(rawId), [event]]]), rejected: 0 });
  // Not the error's message, which may hold a path.
  const onError = (error: unknown) => log.debug({ error: Object(error).name }, 'a death is not stored yet');
  const stop = watchLiveness(dir, tell, onError);
  if (settings.local_names === false) return { stop, findNames: undefined };
  const search = { hashOf: hasher.sessionId, withTerminals: true };
  return { stop, findNames: () => findNames(dir, { ...search, endedSince: Date.now() - settings.expire_after }) };
}
