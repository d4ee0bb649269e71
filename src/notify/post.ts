import type { NotifyTarget } from '../config/notify.js';
import { type Failure, failureOfStatus, retryAfterMs } from '../export/failure.js';
import { FORMATS } from './formats.js';
import type { Notification } from './message.js';

const TIMEOUT_MS = 10_000;

/** Resolves to undefined once the target has taken it. A failure holds nothing of the URL, which may be a secret. */
export async function post(
  target: NotifyTarget,
  notification: Notification,
  cancel?: AbortSignal,
): Promise<Failure | undefined> {
  const { url, format, token } = target;
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), TIMEOUT_MS);
  try {
    const { status, ok, headers, body } = await fetch(url, {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        'idempotency-key': `${notification.incident.id}-${notification.event}`,
        ...(token && { authorization: `Bearer ${token}` }),
      },
      body: JSON.stringify(FORMATS[format].body(notification, target)),
      redirect: 'manual',
      signal: AbortSignal.any([timeout.signal, ...(cancel ? [cancel] : [])]),
    });
    void body?.cancel().catch(() => {});
    // Slack answers 410 for an archived channel, which a new URL mends.
    if (status === 410) return { class: 'wrong_endpoint', code: '410' };
    return ok ? undefined : failureOfStatus(`${status}`, '', retryAfterMs(headers.get('retry-after')));
  } catch (error) {
    const { name, cause } = Object(error);
    return name === 'AbortError' ? { class: 'timeout' } : { class: 'unreachable', code: cause?.code };
  } finally {
    clearTimeout(timer);
  }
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
