import { dropped, type Recorder } from '../model/catalogue.js';
import type { Batch, Digest, Event, EventsBySession, Sender } from '../model/events.js';
import type { Labels } from '../model/labels.js';
import { type Scalar, valueIn } from '../otlp/flat.js';
import { MAX_VALUES } from '../otlp/outline.js';
import type { Attributed } from '../otlp/types.js';
import { MAX_ID_LENGTH, rawId } from './allowlist.js';
import type { NormalizerOptions } from './options.js';
import { dropIdFromModel, openingNotes, senderFrom } from './sender.js';

/** Over twice the records in a Collector's default batch. Each session costs a kilobyte of heap until its commit. */
export const MAX_SESSIONS = 20_000;
/** The prompts and calls that a batch has open at one time. */
const MAX_REMEMBERED_DIGESTS = 1024;

const WHY_REJECTED = {
  no_session_id: 'some records had no session.id',
  bad_record: `some records were malformed, or over 1024 attributes, ${MAX_VALUES} values, 2 MiB of protobuf or 4 MiB of JSON`,
  request_sessions: `the request holds over ${MAX_SESSIONS} sessions`,
};

/** Groups one OTLP request's events by session. Its memory is bounded by the request. */
export class Collector {
  readonly record: Recorder;
  private readonly events: EventsBySession = new Map();
  private rejected = 0;
  private readonly whyRejected = new Set<string>();
  private resource: Attributed = {};
  private sessionOfResource: Scalar | undefined;
  private sender: Sender | undefined;
  /** By raw id: the sessions that already have the current resource's `sender` note. */
  private readonly introduced = new Map<string, Event[]>();
  private readonly digests = new Map<string, Digest>();

  constructor(
    private readonly options: NormalizerOptions,
    private readonly labels?: Labels,
  ) {
    this.record = options.record;
  }

  /** A turn's records all carry the same prompt id, which is hashed once. */
  readonly digest = (raw: string): Digest => {
    let digest = this.digests.get(raw);
    if (digest === undefined) {
      digest = this.options.hasher.digest(raw);
      if (this.digests.size >= MAX_REMEMBERED_DIGESTS) this.digests.clear();
      if (raw.length <= MAX_ID_LENGTH) this.digests.set(raw, digest);
    }
    return digest;
  };

  enterResource(resource: Attributed): void {
    this.resource = resource;
    // A Collector's groupbyattrs processor moves the session id from the records to their resource.
    this.sessionOfResource = valueIn(resource, 'session.id');
    this.sender = undefined;
    this.introduced.clear();
  }

  /** Returns a record's raw session id, and rejects the record if it has none. */
  sessionOf(written: Scalar | undefined): string | undefined {
    const raw = rawId(written ?? this.sessionOfResource);
    if (!raw) this.reject('no_session_id');
    return raw;
  }

  add(rawSessionId: string, event: Event): void {
    let events = this.introduced.get(rawSessionId);
    if (!events) {
      const id = this.options.hasher.sessionId(rawSessionId);
      if (this.events.size >= MAX_SESSIONS && !this.events.has(id)) {
        this.reject('request_sessions');
        return;
      }
      events = this.events.get(id) ?? [];
      this.sender ??= senderFrom((name) => valueIn(this.resource, name), this.options.labelNames, this.record);
      events.push(...openingNotes(rawSessionId, this.options, this.labels, this.sender));
      this.events.set(id, events);
      this.introduced.set(rawSessionId, events);
    }
    dropIdFromModel(event, rawSessionId);
    events.push(event);
  }

  reject(why: keyof typeof WHY_REJECTED): void {
    this.rejected++;
    this.whyRejected.add(WHY_REJECTED[why]);
    this.record(dropped(why));
  }

  finish(): Batch {
    const { events, rejected, whyRejected } = this;
    return { events, rejected, message: [...whyRejected].join('; ') || undefined };
  }
}
