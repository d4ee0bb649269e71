import { setTimeout as sleep } from 'node:timers/promises';
import { type Api, ApiError, type Info } from '../../client/api.js';
import type { Canary } from './canary.js';
import type { Configured, ConfiguredHook } from './configured.js';

/** What each boundary is tried with. */
export interface Probe {
  api: Api;
  info: Info;
  configured: Configured;
  hooks: ConfiguredHook[];
  canary: Canary;
  timeoutMs: number;
}

const POLL_MS = 200;

/** Resolves to the first value that is `done`, or to the last one read in time. */
export async function poll<T>(read: () => Promise<T>, done: (value: T) => unknown, timeoutMs: number): Promise<T> {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(POLL_MS)) {
    const value = await read();
    if (done(value) || Date.now() >= deadline) return value;
  }
}

export const lacksToken = (error: unknown) =>
  error instanceof ApiError && (error.status === 401 || error.status === 403);
