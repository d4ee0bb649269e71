// Wires what Claude Code lists on this machine to a sidecar: deaths to its engine, and names to its page.
import { isGateway, type Settings } from '../config/settings.js';
import type { Engine } from '../engine/engine.js';
import { type TellDeath, watchLiveness } from '../local/liveness.js';
import { findNames, type Names } from '../local/names.js';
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

export function startThisMachine({ settings, env, engine, hasher, log }: Parts): {
  findNames?(): Promise<Names>;
  stop(): Promise<void>;
} {
  const dir = claudeDir(env);
  if (!dir || isGateway(settings)) return { async stop() {} };
  const tell: TellDeath = (rawId, event) =>
    engine.ingest({ events: new Map([[hasher.sessionId(rawId), [event]]]), rejected: 0 });
  // Not the error's message, which may hold a path.
  const stop = watchLiveness(dir, tell, (error) =>
    log.debug({ error: Object(error).name }, 'a death is not stored yet'),
  );
  if (settings.local_names === false) return { stop };
  const search = { hashOf: hasher.sessionId, withTerminals: true };
  return { stop, findNames: () => findNames(dir, { ...search, endedSince: Date.now() - settings.expire_after }) };
}
