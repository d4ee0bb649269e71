import type { Failure } from './failure.js';
import { failureOfStatus, retryAfterMs } from './failure.js';

export interface PostOptions {
  headers: Record<string, string>;
  timeoutMs: number;
  cancel?: AbortSignal;
}

/** A redirect is not followed. A failure holds nothing of the URL, which may be a secret. */
export async function postJson(
  url: string,
  body: string,
  { headers, timeoutMs, cancel }: PostOptions,
): Promise<Failure | { reply: string }> {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), timeoutMs);
  try {
    const signal = AbortSignal.any([timeout.signal, ...(cancel ? [cancel] : [])]);
    const response = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body,
      redirect: 'manual',
      signal,
    });
    // The status has settled it, even if the body then breaks off.
    const reply = await response.text().catch(() => '');
    // Slack answers 410 for an archived channel, which a new URL mends.
    if (response.status === 410) return { class: 'wrong_endpoint', code: '410' };
    return response.ok
      ? { reply }
      : failureOfStatus(`${response.status}`, '', retryAfterMs(response.headers.get('retry-after')));
  } catch (error) {
    const { name, cause } = Object(error);
    return name === 'AbortError' ? { class: 'timeout' } : { class: 'unreachable', code: cause?.code };
  } finally {
    clearTimeout(timer);
  }
}
