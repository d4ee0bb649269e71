import { withBinaryIds } from '#dist/otlp/json-form.js';
import { LAYOUTS } from '#dist/otlp/schema.js';

/** From OTLP's JSON form to protobuf. */
export function encodeRequest(signal, request) {
  const type = LAYOUTS[signal].request;
  return type.encode(type.fromObject(withBinaryIds(request))).finish();
}
