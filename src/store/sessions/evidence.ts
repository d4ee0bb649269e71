// A session's newest evidence is kept in its own row, so that an event writes one page. Full chunks move to a ring.

import { parseOr } from '../../model/json.js';
import type { Evidence } from '../../model/view.js';

/** Under 1 KB, so that a usual row fits one page. Both numbers are part of the storage format. */
const CHUNK_LINES = 8;
/** With the lines in the row, a session keeps its last 512 to 519: over a hundred tool calls. */
const RING_CHUNKS = 64;

export interface EvidenceTail {
  /** How many lines the session ever had. */
  evidenceCount: number;
  /** The lines after the last full chunk, each in JSON with a newline. */
  recentEvidence: string;
}

export interface EvidenceChunk {
  slot: number;
  number: number;
  lines: string;
}

/** Adds to `tail` and `chunks` in place. Returns how many old lines the ring overwrote. */
export function appendEvidence(tail: EvidenceTail, chunks: EvidenceChunk[], evidence: readonly Evidence[]): number {
  let overwritten = 0;
  for (const line of evidence) {
    tail.recentEvidence += `${JSON.stringify(line)}\n`;
    if (++tail.evidenceCount % CHUNK_LINES !== 0) continue;
    const number = tail.evidenceCount / CHUNK_LINES;
    if (chunks.push({ slot: number % RING_CHUNKS, number, lines: tail.recentEvidence }) > RING_CHUNKS) chunks.shift();
    if (number > RING_CHUNKS) overwritten += CHUNK_LINES;
    tail.recentEvidence = '';
  }
  return overwritten;
}

/** A damaged line is undefined. */
export function parseEvidence(lines: string): (Evidence | undefined)[] {
  const isSound = ({ at }: Evidence) => !Number.isNaN(new Date(at).getTime());
  return lines.split('\n').flatMap((line) => (line ? [parseOr(line, isSound)] : []));
}
