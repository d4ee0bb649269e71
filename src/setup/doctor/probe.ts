import { randomUUID } from 'node:crypto';
import type { Api } from '../../client/api.js';
import { ApiError } from '../../client/request.js';
import type { Info } from '../../model/api.js';
import { CANARY_PREFIX } from '../../model/events.js';
import type { Configured, ConfiguredHook } from './configured.js';

export interface Probe {
  api: Api;
  info: Info;
  configured: Configured;
  hooks: ConfiguredHook[];
  canary: Canary;
  timeoutMs: number;
}

export const lacksToken = (error: unknown) =>
  error instanceof ApiError && (error.status === 401 || error.status === 403);

/** One made-up turn. Claude Code started with no prompt has none, and the sidecar's inner boundaries need one. */
export type Canary = ReturnType<typeof createCanary>;

export function createCanary() {
  const id = CANARY_PREFIX + randomUUID();
  const hook = (hook_event_name: string, fields?: object) => ({ session_id: id, hook_event_name, ...fields });
  return {
    id,
    prompt: hook('UserPromptSubmit'),
    stop: hook('Stop', { background_tasks: [], session_crons: [] }),
    end: hook('SessionEnd', { reason: 'prompt_input_exit' }),
  };
}

/** Undefined if the route needs a token that this machine does not hold. */
export function ifPermitted<T>(reply: Promise<T>): Promise<T | undefined> {
  return reply.catch((refusal) => (lacksToken(refusal) ? undefined : Promise.reject(refusal)));
}
