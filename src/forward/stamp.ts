// Adds what we know of a session to its forwarded log records.

import { JOIN_KEY } from '../model/context.js';
import type { SessionId } from '../model/events.js';
import type { Labels } from '../model/labels.js';
import type { Session } from '../model/session.js';
import { valueIn } from '../otlp/flat.js';
import type { Attributed } from '../otlp/types.js';

const STATE = 'claude_code.health.state';

interface Logs {
  resourceLogs: { resource: Attributed; scopeLogs: { logRecords: Attributed[] }[] }[];
}

export function stampOfSession({ status: { state, owner, labels }, sender: { joinKey } }: Session): Labels {
  return { ...labels, ...(owner && { owner }), ...(joinKey && { [JOIN_KEY]: joinKey }), [STATE]: state };
}

/** The state is the session's after the record's batch. A record's own attributes stay as they are. */
export function stampedLogs(json: string, stamps: ReadonlyMap<SessionId, Labels>): string {
  const request: Logs = JSON.parse(json);
  for (const { resource, scopeLogs } of request.resourceLogs) {
    for (const record of scopeLogs.flatMap(({ logRecords }) => logRecords)) {
      const stamp = stamps.get(String(valueIn(record, 'session.id') ?? valueIn(resource, 'session.id'))) ?? {};
      const added = Object.entries(stamp).filter(([key]) => valueIn(record, key) === undefined);
      record.attributes = [
        ...(record.attributes ?? []),
        ...added.map(([key, stringValue]) => ({ key, value: { stringValue } })),
      ];
    }
  }
  return JSON.stringify(request);
}
