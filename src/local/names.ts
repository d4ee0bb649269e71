// Joins names to sessions at the moment of display. Nothing here may reach the store, the log or an export.
import { basename } from 'node:path';
import { shellWord } from '../config/shell.js';
import type { SessionId } from '../model/events.js';
import type { LocalName } from '../model/view.js';
import { type ClaudeProcess, listProcesses, mayBeAlive } from './processes.js';
import { findTerminals } from './terminals.js';
import { readTranscript, transcriptsSince } from './transcripts.js';

export type Names = Map<SessionId, LocalName>;

export interface NameSearch {
  /** Undefined for a session that the sidecar does not know. */
  hashOf(rawId: string): SessionId | undefined | Promise<SessionId | undefined>;
  /** Also name the sessions with no process, if they wrote anything since this time. */
  endedSince?: number;
  /** Finding terminals starts two programs. */
  withTerminals: boolean;
}

function nameOf(sessionId: string, directory: string, name?: string, terminal?: string): LocalName {
  return {
    project: basename(directory) || directory,
    directory,
    name: name ?? null,
    terminal: terminal ?? null,
    resume: `cd ${shellWord(directory)} && claude --resume ${sessionId}`,
  };
}

export async function livingProcesses(dir: string): Promise<ClaudeProcess[]> {
  return (await listProcesses(dir)).filter(mayBeAlive);
}

export async function findNames(dir: string, { hashOf, endedSince, withTerminals }: NameSearch): Promise<Names> {
  const names: Names = new Map();
  const living = await livingProcesses(dir);
  const terminalOf = withTerminals ? await findTerminals(living) : undefined;
  await Promise.all(
    living.map(async (one) => {
      const id = await hashOf(one.sessionId);
      if (id) names.set(id, nameOf(one.sessionId, one.directory, one.name, terminalOf?.(one)));
    }),
  );
  const transcripts = endedSince === undefined ? [] : await transcriptsSince(dir, endedSince);
  const ended = transcripts.filter(({ sessionId }) => !living.some((one) => one.sessionId === sessionId));
  const ids = await Promise.all(ended.map(({ sessionId }) => hashOf(sessionId)));
  for (const [index, transcript] of ended.entries()) {
    const id = ids[index];
    const { directory, name } = id ? await readTranscript(transcript) : {};
    if (id && directory) names.set(id, nameOf(transcript.sessionId, directory, name));
  }
  return names;
}
