// Paths are relative, so the page also works behind a proxy that serves it under a prefix.
import type { StreamEvent } from '../model/api.js';
import { createParser } from './eventsource-parser.js';

const TOKEN_KEY = 'claude-vitals-read-token';
/** A hung request must fail, so that the page does not look current. */
const TIMEOUT_MS = 15_000;

export class Refused extends Error {
  constructor(readonly status: number) {
    super(`The sidecar answered ${status}.`);
  }
}

/** The token lasts as long as the tab, and is never part of an address. */
export const readToken = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  set: (token: string) => sessionStorage.setItem(TOKEN_KEY, token),
  forget: () => sessionStorage.removeItem(TOKEN_KEY),
};

/** A body makes it a POST. */
export async function request(path: string, signal: AbortSignal, headers = new Headers(), body?: string) {
  const token = readToken.get();
  if (token) headers.set('authorization', `Bearer ${token}`);
  const response = await fetch(path, { method: body ? 'POST' : 'GET', body, headers, signal, cache: 'no-store' });
  if (!response.ok) throw new Refused(response.status);
  return response;
}

export async function getJson<View>(path: string): Promise<View> {
  return (await request(path, AbortSignal.timeout(TIMEOUT_MS))).json();
}

/** The hash of Claude Code's own id, if the sidecar knows that session. */
export async function hashOf(rawId: string): Promise<string | undefined> {
  const [headers, body] = [new Headers({ 'content-type': 'application/json' }), JSON.stringify({ session_id: rawId })];
  return request('v1/sessions/lookup', AbortSignal.timeout(TIMEOUT_MS), headers, body)
    .then(async (response) => (await response.json()).id)
    .catch(() => undefined);
}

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
