import { once } from 'node:events';
import { json } from 'node:stream/consumers';
import { isInOwnDir } from '../../config/socket.js';
import { stripHook } from '../../normalize/strip-hook.js';
import { createDigest } from './digest.js';

class HookRefused extends Error {
  constructor(
    origin: string,
    readonly status: number,
  ) {
    super(`${origin} answered ${status}`);
  }
}

export interface HookTarget {
  url: string;
  /** Used instead of the URL's port. */
  socket?: string;
  token?: string;
  signal?: AbortSignal;
}

/** Not `fetch`, which cannot use a socket, and takes longer to load than all the rest of the `hook` command. */
export async function postHook({ url, socket, token, signal }: HookTarget, body: string | Buffer): Promise<unknown> {
  if (socket && !isInOwnDir(socket)) throw new Error("the sidecar's socket is in no private folder of this user");
  const target = new URL(`${url.replace(/\/+$/, '')}/v1/hooks`);
  // An `import` of node:http would load `fetch` too, which doubles this command's time.
  const { request } = process.getBuiltinModule(target.protocol === 'https:' ? 'node:https' : 'node:http');
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
  const sent = request(target, { method: 'POST', headers, socketPath: socket, signal }).end(body);
  const [response] = await once(sent, 'response').catch(({ code }: NodeJS.ErrnoException) => {
    throw new Error(`cannot reach the sidecar at ${target.origin} (${code})`);
  });
  if (response.statusCode === 200) return json(response);
  response.resume();
  throw new HookRefused(target.origin, response.statusCode);
}

export const withoutContent = (event: unknown) => JSON.stringify(stripHook(event, createDigest()));
