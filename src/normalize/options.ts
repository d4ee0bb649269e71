import type { Recorder } from '../model/catalogue.js';
import type { Sender } from '../model/events.js';
import type { OtlpSignal } from '../model/outbox.js';
import type { Hasher } from './hasher.js';

export interface NormalizerOptions {
  hasher: Hasher;
  record: Recorder;
  /** The sender's resource attributes that become a session's labels. */
  labelNames: string[];
  /** The owner and labels in the sidecar's own settings. */
  defaults?: Pick<Sender, 'owner' | 'labels'>;
  forward: {
    signals: OtlpSignal[];
    identity: 'drop' | 'hash' | 'keep';
    /** Attributes that the operator allows beside our own list. */
    attributes: string[];
  };
}
