import type { RouteShorthandOptions } from 'fastify';
import type { Settings } from '../config/schema.js';
import type { Engine } from '../engine/engine.js';
import type { Relaying } from '../engine/relaying.js';
import type { Exporting } from '../export/exporting.js';
import type { Names } from '../local/names.js';
import type { Recorder } from '../model/catalogue.js';
import type { Hasher } from '../normalize/hasher.js';
import type { Store } from '../store/open.js';
import type { Authorize, Permission } from './access.js';
import type { Attachments } from './attachments.js';
import type { Intake } from './intake.js';
import type { TakeJob } from './jobs.js';
import type { Tls } from './listen.js';
import type { Refuse } from './refusal.js';
import type { ChargeReply } from './replies.js';
import type { SenderOf } from './senders.js';

export interface Services {
  settings: Settings;
  tls: Tls | undefined;
  authorize: Authorize;
  refuse: Refuse;
  intake: Intake;
  attachments: Attachments;
  chargeReply: ChargeReply;
  /** Present on a gateway. */
  senderOf: SenderOf | undefined;
  findNames: (() => Promise<Names>) | undefined;
  /** Whether this machine lists a living process for a raw session id. */
  isAlive(rawSessionId: string): Promise<boolean>;
  /** Present on a relay. */
  relay: Relaying | undefined;
  store: Store;
  engine: Engine;
  exporting: Exporting;
  hasher: Hasher;
  takeJob: TakeJob;
  /** Where people open the status page. */
  pageUrl(): string;
  record: Recorder;
}

export type Path<Name extends string> = { Params: Record<Name, string> };

/** The options of a route that every sender may call. Each call counts against the sender's rate. */
export function senderRoute({ senderOf }: Services, needs: Permission): RouteShorthandOptions {
  return {
    config: { needs, scoped: true },
    preHandler: async ({ raw, headers }) =>
      senderOf?.(raw.socket.remoteAddress, headers['x-forwarded-for']).admitRequest(),
  };
}
