// Requests from one recorded headless run. Every id is made afresh, so that no request is a duplicate.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { encodeRequest } from '../test/support/encode-request.js';

const RECORDING = new URL('../test/recordings/headless-json.jsonl', import.meta.url);
const recorded = readFileSync(RECORDING, 'utf8').trim().split('\n').map(JSON.parse);
const bodiesOf = (route) => recorded.filter(({ path }) => path === route).map(({ json }) => json);

const RUN = bodiesOf('/v1/hooks').map((hook) => JSON.stringify(hook));
/** A prompt, two tool calls of three hooks each, and a stop. */
const TURN = bodiesOf('/v1/hooks').filter(({ hook_event_name }) => !hook_event_name.startsWith('Session'));
const { session_id: SESSION, prompt_id: PROMPT } = TURN[0];
const TEMPLATES = TURN.map((hook) => JSON.stringify(hook));
const [LOGS] = bodiesOf('/v1/logs');
const BATCH = Buffer.from(encodeRequest('logs', LOGS));

export const HOOKS_IN_TURN = TURN.length;
export const RECORDS_IN_BATCH = LOGS.resourceLogs[0].scopeLogs[0].logRecords.length;

const head = (path, type, bytes) =>
  `POST ${path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: ${type}\r\nContent-Length: ${bytes}\r\n\r\n`;
const hookRequest = (body) => head('/v1/hooks', 'application/json', Buffer.byteLength(body)) + body;

function offsetsOf(id) {
  const offsets = [];
  for (let at = BATCH.indexOf(id); at >= 0; at = BATCH.indexOf(id, at + 1)) offsets.push(at);
  return offsets;
}
const OFFSETS = { id: offsetsOf(SESSION), prompt: offsetsOf(PROMPT) };

export const newSession = () => ({ id: randomUUID(), prompt: randomUUID(), hooks: 0 });

/** A session repeats the recorded turn for ever. */
export function nextHook(session) {
  const place = session.hooks % HOOKS_IN_TURN;
  const turn = Math.floor(session.hooks++ / HOOKS_IN_TURN);
  if (place === 0 && turn > 0) session.prompt = randomUUID();
  return hookRequest(
    TEMPLATES[place]
      .replaceAll(SESSION, session.id)
      .replace(PROMPT, session.prompt)
      .replaceAll('toolu_', `toolu_${turn}_`),
  );
}

/** Returns a source of hooks that plays the whole recorded run again and again, each time as a new session. */
export function runAfterRun() {
  let session;
  return () => {
    if (!session || session.hooks === RUN.length) session = newSession();
    return hookRequest(RUN[session.hooks++].replaceAll(SESSION, session.id).replace(PROMPT, session.prompt));
  };
}

/** Leaves the session `failed`, and so among the gauge's series. */
export function failingHook({ id, prompt }) {
  const hook = { ...TURN[0], session_id: id, prompt_id: prompt, hook_event_name: 'StopFailure', error: 'rate_limit' };
  return hookRequest(JSON.stringify(hook));
}

/** The run's log batch for each session, in one request. Protobuf messages that follow one another are one message. */
export function logsRequest(sessions) {
  const header = Buffer.from(head('/v1/logs', 'application/x-protobuf', BATCH.length * sessions.length));
  const request = Buffer.concat([header, ...sessions.map(() => BATCH)]);
  for (const [index, session] of sessions.entries()) {
    for (const [field, offsets] of Object.entries(OFFSETS)) {
      const id = Buffer.from(session[field]);
      for (const offset of offsets) request.set(id, header.length + index * BATCH.length + offset);
    }
  }
  return request;
}

/** Returns a function that gives each of the items in turn. */
export function inTurn(items) {
  let taken = 0;
  return () => items[taken++ % items.length];
}
