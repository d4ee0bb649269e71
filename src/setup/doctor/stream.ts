import type { StreamEvent } from '../../client/api.js';
import { lacksToken, type Probe, poll } from './probe.js';
import { error, failed, judged, type Result, skipped } from './report.js';

export interface Watch {
  sees(id: string): Promise<Result>;
  close(): void;
}

/** Connects before the canary is sent, as an open page would be. */
export async function watchStream({ api, timeoutMs }: Probe): Promise<Watch> {
  const connection = new AbortController();
  const canaries = new Set<string>();
  let fault: unknown;

  async function read(events: AsyncIterable<StreamEvent>): Promise<void> {
    for await (const { event, data } of events) if (event === 'session' && data.canary) canaries.add(data.id);
  }
  const timer = setTimeout(() => connection.abort(), timeoutMs);
  try {
    // A stream that breaks shows as a canary that never comes.
    read(await api.stream(connection.signal)).catch(() => {});
  } catch (refusal) {
    fault = refusal;
  }
  clearTimeout(timer);

  return {
    close: () => connection.abort(),
    async sees(id) {
      if (lacksToken(fault)) return skipped('needs VITALS_READ_TOKEN');
      if (!fault && (await poll(async () => canaries.has(id), Boolean, timeoutMs)))
        return judged('the live stream showed the canary');
      const message = fault
        ? 'the live stream does not open'
        : 'the canary is stored, but the live stream did not show it';
      return failed(
        error('stream_silent', 'dashboard_stale', message, 'A proxy must pass /v1/stream on without buffering it.'),
      );
    },
  };
}
