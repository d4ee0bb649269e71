// Paths are relative, so the page also works behind a proxy that serves it under a prefix.
import type { StreamEvent } from '../model/api.js';
import { createParser } from './eventsource-parser.js';

const TOKEN_KEY = 'claude-vitals-read-token';
/** A hung request must fail, so that the page does not look current. */
const TIMEOUT_MS = 15_000;

/** Its message is the server's own. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]) =>
  error instanceof Refused && statuses.includes(error.status);

/** Another token may be let in. */
export const isDenied = (error: unknown) => hasStatus(error, 401, 403);

export function messageOf(error: unknown): string {
  if (error instanceof Refused) return error.message;
  const isLate = error instanceof DOMException && error.name === 'TimeoutError';
  return isLate ? 'The sidecar did not answer in time.' : 'The sidecar cannot be reached.';
}

/** The token lasts as long as the tab, and is never part of an address. */
export const readToken = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  set: (token: string) => sessionStorage.setItem(TOKEN_KEY, token),
  forget: () => sessionStorage.removeItem(TOKEN_KEY),
};

interface Asking extends Omit<RequestInit, 'headers'> {
  headers?: Record<string, string>;
  token?: string;
}

export async function request(path: string, { token = readToken.get() ?? '', headers, ...init }: Asking = {}) {
  const response = await fetch(path, {
    signal: AbortSignal.timeout(TIMEOUT_MS),
    cache: 'no-store',
    headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) },
    ...init,
  });
  if (response.ok) return response;
  // A proxy's reply is not ours.
  const { message } = Object(await response.json().catch(() => undefined));
  const { status, statusText } = response;
  throw new Refused(
    status,
    message ? `The sidecar says: ${message}.` : `The server answered ${`${status} ${statusText}`.trim()}.`,
  );
}

export type Fields = Record<string, string | undefined>;

export const searchOf = (fields: Fields) =>
  String(new URLSearchParams(Object.entries(fields).filter((entry): entry is [string, string] => !!entry[1])));

export async function getJson<View>(path: string, query?: Fields): Promise<View> {
  return (await request(query ? `${path}?${searchOf(query)}` : path)).json();
}

/** The hash of Claude Code's own id, if the sidecar knows that session. */
export async function hashOf(rawId: string): Promise<string | undefined> {
  const body = JSON.stringify({ session_id: rawId });
  return request('v1/sessions/lookup', { method: 'POST', headers: { 'content-type': 'application/json' }, body })
    .then(async (response) => (await response.json()).id)
    .catch(() => undefined);
}

export async function* streamEvents(lastEventId: string | undefined, signal: AbortSignal): AsyncGenerator<StreamEvent> {
  const response = await request('v1/stream', { signal, headers: lastEventId ? { 'last-event-id': lastEventId } : {} });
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
