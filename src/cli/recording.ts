// A recording is one JSON object a line: a request `{at, path, headers, json | base64}`, or a mark `{at, expect}`.

import type { IncomingHttpHeaders } from 'node:http';
import { readText } from '../config/files.js';
import { UserError } from '../model/errors.js';
import { tryOr } from '../model/json.js';
import { parseIsoTime } from '../model/time.js';
import { MEDIA_TYPES } from '../otlp/encoding.js';

export const TIME_HINT = 'an ISO time with a zone, such as 2026-01-31T09:30:00Z';

export interface RecordedRequest {
  place: string;
  at: number;
  path: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export async function readRecording(file: string): Promise<RecordedRequest[]> {
  return parseRecording(await readText(file), file);
}

/** Takes the whole text, or its lines, each as text or already parsed. */
export function parseRecording(recording: string | Iterable<string | object>, name: string): RecordedRequest[] {
  const lines = typeof recording === 'string' ? recording.split(/\r\n?|\n/) : [...recording];
  return lines.flatMap((line, index) => {
    // Trimming also takes off a byte order mark.
    const given = typeof line === 'string' ? line.trim() : line;
    return given === '' ? [] : requestIn(given, `${name}, line ${index + 1}`);
  });
}

function requestIn(line: string | object, place: string): RecordedRequest | [] {
  const fault = (message: string) => new UserError(`${place}: ${message}`);
  // The parser's own message quotes the line, which may hold a prompt.
  const parsed = typeof line === 'string' ? tryOr(() => JSON.parse(line)) : line;
  if (parsed === undefined) throw fault('not valid JSON; a recording has one JSON object on each line');
  const entry: Record<string, unknown> = Object(parsed);
  const { path, json, base64 } = entry;
  if (path === undefined && 'expect' in entry) return [];
  if (typeof path !== 'string') throw fault('a request needs "path", such as "/v1/hooks"');
  const at = parseIsoTime(entry.at);
  if (at === undefined) throw fault(`"at" must be ${TIME_HINT}`);

  const given = Object.entries(Object(entry.headers)).map(([name, value]) => [name.toLowerCase(), `${value}`]);
  const { 'content-type': type, 'content-encoding': compression } = Object.fromEntries(given);
  if (json !== undefined) {
    // The recorder has already undone any compression.
    const headers = { 'content-type': type ?? MEDIA_TYPES.json };
    return { place, at, path, headers, body: Buffer.from(JSON.stringify(json)) };
  }
  if (typeof base64 !== 'string' || /[^\w+/=-]/.test(base64))
    throw fault('a request needs "json", or "base64" in base64');
  const headers = { 'content-type': type, 'content-encoding': compression };
  return { place, at, path, headers, body: Buffer.from(base64, 'base64') };
}
