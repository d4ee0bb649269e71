import { createSecureContext } from 'node:tls';
import type { z } from 'zod';
import * as is from '../config/values.js';
import { UserError } from '../model/errors.js';
import { PROTOCOLS, type Protocol } from '../model/export-status.js';
import { tryOr } from '../model/json.js';
import type { OtlpSignal } from '../model/outbox.js';
import type { Encoding } from '../otlp/encoding.js';
import { type Env, flag, isSet, milliseconds, pairs, pemFile, read } from './variables.js';

export const PREFIX = 'OTEL_EXPORTER_OTLP_';
/** The specification's default. */
const DEFAULT_TIMEOUT_MS = 10_000;

/** Where one signal goes. The URL and the headers may hold credentials. */
export interface Destination {
  signal: OtlpSignal;
  /** The endpoint was given for this signal alone, so the backend is meant to take it. */
  isNamed: boolean;
  protocol: Protocol;
  encoding: Encoding;
  url: URL;
  headers: Record<string, string>;
  gzip: boolean;
  timeoutMs: number;
  tls: { ca?: Buffer; cert?: Buffer; key?: Buffer };
}

/** Only gRPC may leave the scheme out, so for HTTP there is no `defaultScheme`. */
export const endpoint = (defaultScheme?: 'http' | 'https') =>
  is.scalar('a URL that starts with http:// or https://, such as http://collector:4318', (text) => {
    const url = defaultScheme && !text.includes('://') ? `${defaultScheme}://${text}` : text;
    return /^https?:\/\/\S+$/i.test(url) && URL.canParse(url) ? new URL(url) : undefined;
  });

/** Only headers that both HTTP and gRPC can carry. */
const headers = is.scalar('percent-encoded headers, such as Authorization=Bearer%20TOKEN,X-Team=docs', (text) => {
  const list = pairs.safeParse(text).data;
  if (!list?.every(([name, value]) => /^[\w.-]+$/.test(name) && /^[ -~]*$/.test(value))) return undefined;
  return Object.fromEntries(list.map(([name, value]) => [name.toLowerCase(), value]));
});

export function destinationOf(env: Env, signal: OtlpSignal): Destination | undefined {
  const own = `${PREFIX}${signal.toUpperCase()}_`;
  const nameOf = (option: string) => (isSet(env, own + option) ? own : PREFIX) + option;
  const get = <T>(kind: z.ZodType<T>, option: string) => read(env, kind, nameOf(option));
  if (!isSet(env, nameOf('ENDPOINT'))) return undefined;

  const protocol = get(is.oneOf(PROTOCOLS), 'PROTOCOL') ?? 'http/protobuf';
  const scheme = protocol !== 'grpc' ? undefined : get(flag, 'INSECURE') === 'true' ? 'http' : 'https';
  const url = get(endpoint(scheme), 'ENDPOINT') as URL;
  if (!isSet(env, `${own}ENDPOINT`)) url.pathname = `${url.pathname.replace(/\/$/, '')}/v1/${signal}`;

  const [ca, cert, key] = ['CERTIFICATE', 'CLIENT_CERTIFICATE', 'CLIENT_KEY'].map((option) => get(pemFile, option));
  if (!cert !== !key) throw new UserError(`${PREFIX}CLIENT_CERTIFICATE and ${PREFIX}CLIENT_KEY must be set together`);
  if (cert && !tryOr(() => createSecureContext({ cert, key }))) {
    throw new UserError(`${nameOf('CLIENT_KEY')} must be the unencrypted key of ${nameOf('CLIENT_CERTIFICATE')}`);
  }
  return {
    signal,
    isNamed: isSet(env, `${own}ENDPOINT`),
    protocol,
    encoding: protocol === 'http/json' ? 'json' : 'protobuf',
    url,
    headers: { ...read(env, headers, `${PREFIX}HEADERS`), ...read(env, headers, `${own}HEADERS`) },
    gzip: get(is.oneOf(['gzip', 'none']), 'COMPRESSION') === 'gzip',
    timeoutMs: get(milliseconds, 'TIMEOUT') ?? DEFAULT_TIMEOUT_MS,
    tls: { ca, cert, key },
  };
}
