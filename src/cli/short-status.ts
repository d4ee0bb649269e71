import { clientOn } from '../client/api.js';
import { lightFetch } from '../client/light-fetch.js';
import { createSender } from '../client/request.js';
import type { Names } from '../local/names.js';
import { namesFor, ownSessions } from '../local/sessions.js';
import { UserError } from '../model/errors.js';
import { NEEDS, needOf } from '../model/notices.js';
import type { SessionView } from '../model/view.js';
import { connectionOf } from './connection.js';

/** A shell prompt waits for this line, so a hung sidecar gets no more time. */
const DEADLINE_MS = 1000;
const NAMES_SHOWN = 2;
const NAME_LENGTH = 20;

const KINDS = [...NEEDS, 'uncertain', 'working'] as const;
const WORDS: Partial<Record<(typeof KINDS)[number], string>> = {
  waiting_human: 'waiting',
  outcome_missing: 'unproven',
};

function kindOf(session: SessionView): string {
  return needOf(session) ?? (session.state === 'waiting_background' ? 'working' : session.state);
}

/** tmux interprets `#`, zsh `%`, and bash `$` and backslashes. So a name keeps only safe characters. */
const inert = (name: string) => [...name.replace(/[^\p{L}\p{M}\p{N}._-]/gu, '_')].slice(0, NAME_LENGTH).join('');

export function shortStatus(sessions: SessionView[], names: Names): string {
  const parts = KINDS.flatMap((kind) => {
    const these = sessions.filter((session) => kindOf(session) === kind);
    if (these.length === 0) return [];
    const projects = [...new Set(these.flatMap(({ id }) => names.get(id)?.project ?? []))].map(inert);
    const shown = projects.length > NAMES_SHOWN ? [...projects.slice(0, NAMES_SHOWN), '…'] : projects;
    return `${these.length} ${WORDS[kind] ?? kind}${kind !== 'working' && shown.length > 0 ? `: ${shown.join(', ')}` : ''}`;
  });
  return parts.join(' · ') || 'all quiet';
}

export async function printShortStatus(options: { url?: string }): Promise<void> {
  const connection = connectionOf(options);
  const api = clientOn(createSender(connection.url, undefined, lightFetch), connection);
  // Only idle time counts. Otherwise a machine that is busy with a build would blank the line.
  setInterval(() => performance.nodeTiming.idleTime > DEADLINE_MS && process.exit(0), DEADLINE_MS / 10).unref();
  try {
    const sessions = (await ownSessions(api, (await api.info()).gateway)).filter(({ ended }) => !ended);
    const unquiet = sessions.filter((session) => needOf(session) || session.state === 'uncertain');
    console.log(shortStatus(sessions, await namesFor(api, unquiet, true)));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
  }
}
