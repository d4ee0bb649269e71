import type { NotifyTarget } from '../config/notify.js';
import type { Failure } from '../export/failure.js';
import { postJson } from '../export/post.js';
import { FORMATS } from './formats.js';
import type { Notification } from './message.js';

const TIMEOUT_MS = 10_000;

/** Resolves to undefined once the target has taken it.   */
export async function post(
  target: NotifyTarget,
  notification: Notification,
  cancel?: AbortSignal,
): Promise<Failure | undefined> {
  const { url, format, token } = target;
  const headers = {
    'idempotency-key': `${notification.incident.id}-${notification.event}`,
    ...(token && { authorization: `Bearer ${token}` }),
  };
  const body = JSON.stringify(FORMATS[format].body(notification, target));
  const outcome = await postJson(url, body, { headers, timeoutMs: TIMEOUT_MS, cancel });
  return 'class' in outcome ? outcome : undefined;
}

const ADVICE: Partial<Record<Failure['class'], string>> = {
  unreachable: 'it cannot be reached: check its URL and its certificate',
  timeout: `it did not answer within ${TIMEOUT_MS / 1000} s`,
  throttled: 'it asks for fewer messages',
  unauthorized: 'it refuses the credentials: check its URL and its token',
  wrong_endpoint: 'nothing takes messages at its URL, and a redirect is not followed',
  refused: 'it refuses the message: check its format and its key',
  too_large: 'it refuses the message as too large',
};

export function describeFailure({ class: kind, code }: Failure): string {
  return `${ADVICE[kind] ?? 'it failed on the message'}${code ? ` (${code})` : ''}`;
}
