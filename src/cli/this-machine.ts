// Connects this machine's Claude Code processes to a sidecar: their deaths and spooled reports to its engine, and their names to its page.

import { formatAddress } from '../config/address.js';
import type { Settings } from '../config/schema.js';
import { isGateway } from '../config/settings.js';
import { spoolOf } from '../config/socket.js';
import type { Engine } from '../engine/engine.js';
import { type TellDeath, watchLiveness } from '../local/liveness.js';
import { findNames, livingProcesses } from '../local/names.js';
import { claudeDir } from '../local/processes.js';
import { watchSpool } from '../local/spool.js';
import type { Recorder } from '../model/catalogue.js';
import { dropped } from '../model/catalogue.js';
import { tryOr } from '../model/json.js';
import type { Logger } from '../model/logger.js';
import { PLUGIN_PROTOCOL } from '../model/plugin.js';
import type { Hasher } from '../normalize/hasher.js';
import type { Normalizer } from '../normalize/normalizer.js';

interface Parts {
  settings: Settings;
  env: NodeJS.ProcessEnv;
  engine: Engine;
  hasher: Hasher;
  normalizer: Normalizer;
  record: Recorder;
  log: Logger;
}

export function startThisMachine(parts: Parts) {
  const { settings, env, engine, hasher, log } = parts;
  const dir = claudeDir(env);
  if (!dir || isGateway(settings)) return { async stop() {}, findNames: undefined, isAlive: async () => false };
  const tell: TellDeath = (rawId, event) =>
    engine.ingest({ events: new Map([[hasher.sessionId(rawId), [event]]]), rejected: 0 });
  // Not the error's message, which may hold a path.
  const onError = (error: unknown) =>
    log.debug({ error: Object(error).name }, 'a death or a spooled report is not stored yet');
  const stops = [watchLiveness(dir, tell, onError)];
  if (env.HOME && settings.http_addr.port !== 0) {
    const spool = spoolOf(`http://${formatAddress(settings.http_addr)}`).replace('~', () => `${env.HOME}`);
    stops.push(watchSpool(spool, (json) => takeSpooled(parts, json), onError));
  }
  const stop = () => Promise.all(stops.map((each) => each()));
  const isAlive = async (rawId: string) =>
    (await livingProcesses(dir)).some((each) => each.sessionId === rawId && each.isHere);
  if (settings.local_names === false) return { stop, isAlive, findNames: undefined };
  const search = { hashOf: hasher.sessionId, withTerminals: true };
  return {
    stop,
    isAlive,
    findNames: () => findNames(dir, { ...search, endedSince: Date.now() - settings.expire_after }),
  };
}

/** A report that a full store refuses stays for the next look. One that cannot be read is counted, and goes. */
async function takeSpooled({ engine, normalizer, record }: Parts, json: unknown): Promise<boolean> {
  const isOurs = Object(json).protocol === PLUGIN_PROTOCOL;
  const batch = isOurs ? tryOr(() => normalizer.report(json, undefined, Date.now())) : undefined;
  if (!batch) record(dropped('spooled_report'));
  return !batch || (await engine.ingest(batch)).refused.size === 0;
}
