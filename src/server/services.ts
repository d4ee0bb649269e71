import type { Settings } from '../config/settings.js';
import type { Engine } from '../engine/engine.js';
import type { Exporting } from '../export/exporting.js';
import type { Names } from '../local/names.js';
import type { Recorder } from '../model/catalogue.js';
import type { RelayStatus } from '../model/relay.js';
import type { Hasher } from '../normalize/hasher.js';
import type { Store } from '../store/open.js';
import type { Authorize } from './access.js';
import type { Attachments } from './attachments.js';
import type { Intake } from './intake.js';
import type { Tls } from './listen.js';
import type { Refuse } from './refusal.js';
import type { ChargeReply } from './replies.js';
import type { SenderOf } from './senders.js';

/** What the listeners share. */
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
  /** Present with `VITALS_LOCAL_NAMES`. */
  findNames: (() => Promise<Names>) | undefined;
  /** Present on a relay. */
  relay: { status(): Promise<RelayStatus>; flush(deadlineMs: number): Promise<void> } | undefined;
  store: Store;
  engine: Engine;
  exporting: Exporting;
  hasher: Hasher;
  record: Recorder;
}
