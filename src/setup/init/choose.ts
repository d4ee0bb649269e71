// Chooses the sidecar and how to connect to it, from the flags, the last run, and the sidecar itself.

import { userInfo } from 'node:os';
import { createClient } from '../../client/api.js';
import { ApiError } from '../../client/request.js';
import { isLocal } from '../../config/address.js';
import { listIn } from '../../config/lists.js';
import { isListening, socketOf } from '../../config/socket.js';
import type { Info } from '../../model/api.js';
import { UserError } from '../../model/errors.js';
import { manifestFor, OLDEST_VERSION } from '../../model/manifest.js';
import { isAnswering } from '../service/install.js';
import { probeClaudeVersion } from './claude-version.js';
import type { Choices } from './record.js';

export type Note = (text: string) => void;
type GivenChoices = Partial<Choices> & { url: string; token?: string };

export async function chooseVersion(given: string | undefined, note: Note): Promise<string> {
  const version = given ?? (await probeClaudeVersion());
  if (!version) {
    const events = `these are the events that ${OLDEST_VERSION} knows`;
    note(`No claude on the PATH, so ${events}. For the rest, give --claude-version.`);
  } else if (manifestFor(version).length === 0) {
    const why = `before ${OLDEST_VERSION}, they could void its settings`;
    note(`Claude Code ${version} gets no hooks: ${why}. Upgrade it, and run init again.`);
  }
  return version ?? OLDEST_VERSION;
}

export async function askSidecar({ url, token }: GivenChoices, note: Note): Promise<Info | undefined> {
  try {
    return await createClient({ url, token }).info();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const { status } = error instanceof ApiError ? error : { status: 200 };
    if (status === undefined) note(`No sidecar answers at ${url} yet.`);
    else if (status === 401)
      note(`${url} wants ${token ? 'another' : 'a'} token. Set VITALS_TOKEN, and run init again.`);
    else note(error.message);
    return undefined;
  }
}

/** Forwarded sums keep their temporality, so Claude Code must send the kind that the backend takes. */
function temporalityFor(info: Info | undefined): Choices['temporality'] | undefined {
  if (info) return info.forward.includes('metrics') ? info.export.metrics.temporality : undefined;
  return listIn(process.env.VITALS_FORWARD).includes('metrics') ? 'cumulative' : undefined;
}

export function choose(given: GivenChoices, last: Partial<Choices>, info: Info | undefined): Choices {
  return {
    url: given.url,
    sources: given.sources ?? last.sources ?? 'both',
    temporality: given.temporality ?? temporalityFor(info) ?? last.temporality ?? 'delta',
    owner: given.owner ?? last.owner,
    labels: given.labels ?? last.labels,
    plugin: given.plugin ?? last.plugin,
    direct: isLocal(given.url) ? undefined : (given.direct ?? last.direct),
  };
}

/**
 * A sidecar that answers but has no socket is in a container, or is another user's. One not yet started will have one.
 */
export async function chooseSocket(url: string): Promise<string | undefined> {
  const socket = socketOf(url);
  return socket && ((await isListening(socket)) || !(await isAnswering({ url }))) ? socket : undefined;
}

/** On a shared gateway, an alert without an owner reaches nobody. */
export function defaultOwner(url: string): string | undefined {
  return isLocal(url) ? undefined : process.env.USER || userInfo().username;
}
