import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { createHasher } from '#dist/normalize/hasher.js';
import { createNormalizer } from '#dist/normalize/normalizer.js';

const FOLDER = new URL('../recordings/', import.meta.url);
export const RECORDINGS = readdirSync(FOLDER);

const normalizer = createNormalizer({
  hasher: createHasher(Buffer.from('key')),
  record() {},
  labelNames: [],
  forward: { signals: [], identity: 'drop', attributes: [] },
});

async function eventsOf({ path, headers, json, base64 }) {
  if (path === '/v1/hooks') return normalizer.hook(json).events;
  const bytes = json ? Buffer.from(JSON.stringify(json)) : Buffer.from(base64, 'base64');
  const body = headers['content-encoding'] ? gunzipSync(bytes) : bytes;
  const encoding = headers['content-type'].includes('json') ? 'json' : 'protobuf';
  return (await normalizer.otlp(path.slice('/v1/'.length), encoding, body)).events;
}

/** Each line that is a request gets its `events`, by session. */
export async function readRecording(file) {
  const lines = readFileSync(new URL(file, FOLDER), 'utf8').trim().split('\n').map(JSON.parse);
  for (const line of lines) if (line.path) line.events = await eventsOf(line);
  return lines;
}
