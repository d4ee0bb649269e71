import { jsonForm } from '#dist/otlp/json-form.js';
import { parseMessage } from '#dist/otlp/messages.js';
import { LAYOUTS } from '#dist/otlp/schema.js';

/** A whole request in OTLP's JSON form. The sidecar itself only ever reads one record at a time. */
export function decodeRequest(signal, encoding, body) {
  const type = LAYOUTS[signal].request;
  return jsonForm(type, parseMessage(type, encoding, body)) ?? {};
}
