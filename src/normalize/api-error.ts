// One class for an API error, whichever source reports it.

import { API_ERRORS, type ApiErrorClass } from '../model/states.js';
import { oneOf } from './allowlist.js';

const STATUS_ERRORS: Record<number, ApiErrorClass> = {
  400: 'invalid_request',
  401: 'authentication_failed',
  402: 'billing_error',
  403: 'authentication_failed',
  404: 'model_not_found',
  413: 'invalid_request',
  429: 'rate_limit',
  529: 'overloaded',
};

/** Claude Code's own class decides, unless it is a vague one. It calls a 529 `server_error`, and some 400s `unknown`. */
export function apiError(named: unknown, status = 0): ApiErrorClass {
  const own = oneOf(API_ERRORS, named) ?? 'unknown';
  if (own !== 'unknown' && own !== 'server_error') return own;
  return STATUS_ERRORS[status] ?? (status >= 500 ? 'server_error' : own);
}
