import { createHasher } from '#dist/normalize/hasher.js';
import { startSidecar } from './sidecar.js';

const HASH_KEY = '0123456789abcdef'.repeat(4);
export const { sessionId: hashed } = createHasher(Buffer.from(HASH_KEY));

/** One real replica. The caps on a sender are off, because every request of a test comes from one address. */
export function startReplica(t, databaseUrl, env) {
  const shared = { VITALS_HASH_KEY: HASH_KEY, VITALS_SENDER_MAX_RATE: '0', VITALS_SENDER_MAX_SESSIONS: '0' };
  return startSidecar(t, { env: { ...shared, VITALS_GRPC_ADDR: 'off', VITALS_DATABASE_URL: databaseUrl, ...env } });
}

/** Three replicas that start together. */
export const startReplicas = (t, databaseUrl, env) =>
  Promise.all([1, 2, 3].map(() => startReplica(t, databaseUrl, env)));

export const hookOf = (session, name, fields) => ({
  session_id: session,
  hook_event_name: name,
  prompt_id: 'prompt-1',
  ...fields,
});

/** An OTLP request with one model call of 1,000 input tokens that cost a dollar. */
export function modelCallOf(session, sequence, version) {
  const fields = {
    'event.name': 'api_request',
    'event.sequence': sequence,
    'session.id': session,
    'prompt.id': 'prompt-1',
    query_source: 'sdk',
    model: 'claude-sonnet-5',
    input_tokens: 1000,
    cost_usd: 1,
  };
  const attributes = Object.entries(fields).map(([key, value]) => ({
    key,
    value: typeof value === 'number' ? { intValue: value } : { stringValue: value },
  }));
  const record = { timeUnixNano: `${Date.now()}000000`, body: { stringValue: 'claude_code.api_request' }, attributes };
  const resource = { attributes: [{ key: 'service.name', value: { stringValue: 'claude-code' } }] };
  if (version) resource.attributes.push({ key: 'service.version', value: { stringValue: version } });
  return { resourceLogs: [{ resource, scopeLogs: [{ logRecords: [record] }] }] };
}

/** The sum of a metric's series that match, over the replicas' `/metrics`. */
export async function sumOver(replicas, pattern) {
  const pages = await Promise.all(replicas.map(async ({ opsUrl }) => (await fetch(`${opsUrl}/metrics`)).text()));
  const lines = pages.flatMap((page) => page.split('\n')).filter((line) => !line.startsWith('#') && pattern.test(line));
  return lines.reduce((sum, line) => sum + Number(/(?:}|^\w+) (\S+)/.exec(line)[1]), 0);
}
