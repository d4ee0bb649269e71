import assert from 'node:assert/strict';
import { hook } from '../server/requests.js';
import { eventually } from '../support/eventually.js';
import { logRecord, logs } from '../support/normalizer.js';
import { startSidecar } from '../support/sidecar.js';

export const PATIENT = { timeoutMs: 120_000, intervalMs: 100 };
/** Fixed, so that a failure can be repeated. FAULT_SEED tries other moments and other damage. */
export const SEED = Number(process.env.FAULT_SEED ?? 1);

const NODE_OPTIONS = `--max-old-space-size=256 --expose-gc --import=${new URL('probe.js', import.meta.url)}`;

/** A sidecar under a 256 MiB heap cap, with `moveClock(ms)`, `memory()` and `logTo(path)` from probe.js. */
export async function startProbed(t, { env, ...options } = {}) {
  const sidecar = await startSidecar(t, { ...options, env: { NODE_OPTIONS, ...env } });
  let orders = 0;
  const sender = (order) => (value) => {
    const number = ++orders;
    sidecar.child.stdin.write(`${JSON.stringify({ number, order, value })}\n`);
    return eventually(() => JSON.parse(new RegExp(`^probe ${number} (.*)\\n`, 'm').exec(sidecar.output())[1]));
  };
  return { ...sidecar, moveClock: sender('moveClock'), memory: sender('memory'), logTo: sender('logTo') };
}

export const COST_USD = 0.25;

/** One turn with a wait, a model request and a check that passes. */
export function requestsOf(id) {
  const call = { tool_name: 'Bash', tool_input: {} };
  const request = logRecord('api_request', { 'session.id': id, 'event.sequence': 0, cost_usd: COST_USD });
  return [
    ['/v1/hooks', hook(id)],
    ['/v1/hooks', hook(id, 'PreToolUse', { ...call, tool_use_id: 'call' })],
    ['/v1/hooks', hook(id, 'PermissionRequest', call)],
    ['/v1/hooks', hook(id, 'PostToolUse', { ...call, tool_use_id: 'call' })],
    ['/v1/logs', logs(request)],
    ['/v1/hooks', hook(id, 'Stop')],
    ['/v1/outcomes', { session_id: id, check: 'tests', exit_code: 0 }],
  ];
}

/** Resolves to the receipt. */
export async function acknowledged(sidecar, ...hookParts) {
  const { status, text, headers } = await sidecar.post('/v1/hooks', hook(...hookParts));
  assert.equal(status, 200, text);
  return headers.get('vitals-receipt');
}

export async function assertStored(sidecar, receipts) {
  await inParallel(receipts.length, async (i) => {
    assert.equal((await sidecar.get(`/v1/receipts/${receipts[i]}`)).status, 200, `${receipts[i]} was lost`);
  });
}

export async function assertUnharmed(sidecar) {
  const receipt = await acknowledged(sidecar, 'bystander').catch(async (error) => {
    await sidecar.stop();
    assert.fail(`${error.message}\n${sidecar.output().slice(-2000)}`);
  });
  await assertStored(sidecar, [receipt]);
  assert.doesNotMatch(sidecar.output(), /"level":"error"/);
}

export async function allSessions(sidecar) {
  const sessions = [];
  for (let cursor = ''; cursor !== undefined; ) {
    const { body } = await sidecar.get(`/v1/sessions?limit=1000&cursor=${cursor}`);
    sessions.push(...body.sessions);
    cursor = body.next_cursor;
  }
  return sessions;
}

export const detailOf = async (sidecar, session_id) => (await sidecar.post('/v1/sessions/lookup', { session_id })).body;

/** Calls `work` with each number below `count`, `width` at a time. */
export async function inParallel(count, work, width = 16) {
  let next = 0;
  const worker = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: width }, worker));
}
