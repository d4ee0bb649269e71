import { tokensIn } from '../config/lists.js';
import { UserError } from '../model/errors.js';
import { printable } from './printable.js';
import { abortAfter } from './waiting.js';

/** Longer than the sidecar's slowest route, the flush. */
const TIMEOUT_MS = 15_000;

/** `status` is absent when there was no reply, and `code` when the reply was not the sidecar's. */
export class ApiError extends UserError {
  constructor(
    message: string,
    readonly status?: number,
    readonly code?: string,
  ) {
    super(message);
  }
}

interface RequestOptions {
  /** A list with commas is tried in turn until one token is accepted, as a rotation needs. */
  token: string | undefined;
  /** Makes the request a POST. Bytes are sent unchanged. */
  body?: object;
  contentType?: string;
  method?: 'PUT' | 'DELETE';
  /** Replaces the time limit. */
  signal?: AbortSignal;
}

/** Aborting `closing` ends every request. `transport` stands in for `fetch`. */
export function createSender(url: string, closing?: AbortSignal, transport?: typeof fetch) {
  const accepted = new Set<string>();

  function foreign(status: number): ApiError {
    const question = 'Is another program at that address?';
    return new ApiError(`${url} answered ${status}, and not as Claude Vitals does. ${question}`, status);
  }

  function timeLimit(): AbortSignal {
    const timeout = abortAfter(TIMEOUT_MS, new DOMException('', 'TimeoutError'));
    return closing ? AbortSignal.any([timeout, closing]) : timeout;
  }

  function unreachable(error: Error): ApiError {
    if (error.name === 'TimeoutError') return new ApiError(`${url} did not answer in ${TIMEOUT_MS / 1000} s`);
    // Show only the cause, because the error itself may quote a header with the token.
    const reason = error.cause as NodeJS.ErrnoException | undefined;
    const cause = reason?.code ?? reason?.message ?? error.name;
    const advice = /CERT|SIGNATURE/.test(cause)
      ? 'If its certificate is your own, name the authority in NODE_EXTRA_CA_CERTS.'
      : 'Start it with claude-vitals serve, or give its address with --url or VITALS_URL.';
    return new ApiError(`cannot reach the sidecar at ${url} (${printable(cause)}). ${advice}`);
  }

  async function send(path: string, call: RequestOptions): Promise<Response> {
    const tokens = tokensIn(call.token);
    const [token, ...others] = tokens.sort((a, b) => Number(accepted.has(b)) - Number(accepted.has(a)));
    try {
      const response = await sendOnce(path, { ...call, token });
      if (token) accepted.add(token);
      return response;
    } catch (error) {
      if (!token || others.length === 0 || !(error instanceof ApiError) || error.status !== 401) throw error;
      accepted.delete(token);
      return send(path, { ...call, token: others.join() });
    }
  }

  async function sendOnce(path: string, call: RequestOptions): Promise<Response> {
    const { token, body, contentType = 'application/json', method, signal } = call;
    const response = await (transport ?? fetch)(url + path, {
      method: method ?? (body ? 'POST' : 'GET'),
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...(body && { 'content-type': contentType }) },
      body: body instanceof Uint8Array ? body : body && JSON.stringify(body),
      redirect: 'manual',
      signal: signal ?? timeLimit(),
    }).catch((error: Error) => {
      throw unreachable(error);
    });
    if (response.ok) return response;
    const { error, message } = Object(await response.json().catch(() => undefined));
    const { status } = response;
    if (typeof message !== 'string') throw foreign(status);
    throw new ApiError(`${url} refused the request (${status}): ${printable(message)}`, status, error);
  }

  async function json<T>(path: string, call: RequestOptions): Promise<T> {
    const response = await send(path, call);
    const value: unknown = await response.json().catch((error: Error) => {
      if (!(error instanceof SyntaxError)) throw unreachable(error);
    });
    if (typeof value !== 'object' || value === null) throw foreign(response.status);
    return value as T;
  }

  return { url, send, json };
}
