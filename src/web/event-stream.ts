// `EventSource` cannot send a bearer token, so the stream is read with `fetch`.
import type { StreamEvent } from '../model/api.js';
import { request } from './api.js';
import { createParser } from './eventsource-parser.js';

export async function* streamEvents(lastEventId: string | undefined, signal: AbortSignal): AsyncGenerator<StreamEvent> {
  const response = await request('v1/stream', signal, new Headers(lastEventId ? { 'last-event-id': lastEventId } : {}));
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  const events: StreamEvent[] = [];
  const parser = createParser({
    onEvent: ({ event, id, data }) => events.push({ event, id, data: JSON.parse(data) } as StreamEvent),
  });
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    parser.feed(chunk.value);
    yield* events.splice(0);
  }
}
