import type { Recorder } from '../model/catalogue.js';
import type { Sender } from '../model/events.js';
import type { ForwardItem, OtlpSignal } from '../model/outbox.js';
import type { Pace } from '../otlp/pace.js';
import type { Attributed, InstrumentationScope, Items } from '../otlp/types.js';
import type { Hasher } from './hasher.js';

export interface NormalizerOptions {
  hasher: Hasher;
  record: Recorder;
  /** The sender's resource attributes that become a session's labels. */
  labelNames: string[];
  /** An MCP tool is named by its server. */
  namesServers?: boolean;
  /** Sessions get the plain SHA-256 of their id. */
  addsJoinKey?: boolean;
  /** The owner and labels in the sidecar's own settings. */
  defaults?: Pick<Sender, 'owner' | 'labels'>;
  /** Returns undefined for a signal that is not forwarded. */
  forwarderFor?<S extends OtlpSignal>(signal: S, pace: Pace): Forwarding<S> | undefined;
}

export interface Forwarding<S extends OtlpSignal> {
  openScope(resource: Attributed, scope: InstrumentationScope): ScopeForwarder<S>;
  /** Undefined if the request held none of Claude Code's records. */
  finish(): ForwardItem[] | undefined;
}

export interface ScopeForwarder<S extends OtlpSignal> {
  /** Undefined stands for a record that could not be decoded fully. */
  add(item: Items[S] | undefined): void;
  close(): Promise<void>;
}
