import type { FastifyRequest } from 'fastify';
import { payloadOf, readBody } from './body.js';
import { createBudget } from './budget.js';
import { MAX_RUN_BYTES } from './intake.js';
import { parseJson } from './json-body.js';

const takeLease = createBudget(0, 'the small bodies in flight');

/** For the routes that take no events. */
export async function readJson({ raw, headers }: FastifyRequest): Promise<unknown> {
  const lease = takeLease();
  return parseJson(await readBody(payloadOf(raw, headers, ['json']), MAX_RUN_BYTES, lease).finally(lease.release));
}
